"""What Linux shows of a dump from Windows. test_windows.py has real ones."""
import random

import pytest
from dumps import Dump, about_the_program
from harness import clrscope, kinds_of
from minidumps import BREAKPOINT, LIBRARY, MANAGED, minidump


def saved(folder, data):
    (folder / "shop.dmp").write_bytes(data)
    return Dump(folder / "shop.dmp")


def test_modules_threads_and_where_the_rest_can_be_read(tmp_path):
    dump = saved(tmp_path, minidump(BREAKPOINT))
    modules = dump.json("modules")
    assert [each["path"] for each in modules["modules"]] == ["C:\\Läden\\Shop.exe", "C:\\dotnet\\coreclr.dll"]
    assert [modules["source"][name] for name in ("program", "pid", "runtime")] == ["Shop", 4242, "10.0.15"]
    assert kinds_of(modules) == ["windows-dump"] and about_the_program(dump.findings()) == []
    assert "Hangs are not looked for" in dump.text("analyze") and "deadlock" not in dump.text("analyze")
    main, teller = dump.json("threads")["threads"]
    assert [(each["name"], int(each["address"], 16)) for each in main["frames"]] == [
        ("coreclr.dll!?", LIBRARY + 0x600), ("coreclr.dll!?", LIBRARY + 0x509)]
    assert teller["name"] == "Teller\x1b"
    assert [each["name"] for each in teller["frames"]] == ["[managed code]", "[frames missing]"]
    assert "\x1b" not in dump.text("threads")
    for command in ["heap", "stats"], ["dump", "locks"]:
        assert "only on Windows, with clrscope.exe" in clrscope(*command, dump.target, status=1).stderr
    assert "`clrscope dump`" in clrscope("report", dump.target, status=1).stderr


@pytest.mark.parametrize("code, kind, words", [
    (0xC0000005, "access-violation", "read 0xbeef0000"), (MANAGED, "exception", "threw"),
    (0xC0000374, "fatal-exception", "0xc0000374")])
def test_the_exception(code, kind, words, tmp_path):
    [finding] = about_the_program(saved(tmp_path, minidump(code)).findings())
    assert finding["kind"] == kind and words in finding["message"] and "(12)" in finding["message"]


@pytest.mark.parametrize("change, words", [
    ({"processor": 0}, "a 32-bit process"), ({"runtime": "wow64.dll"}, "a 32-bit process"),
    ({"processor": 12}, "arm64"), ({"runtime": "CLR.dll"}, ".NET Framework"), ({"platform": 0x8201}, "another system")])
def test_other_kinds_are_refused_by_name(change, words, tmp_path):
    dump = saved(tmp_path, minidump(**change))
    for command in ["heap", "stats"], ["dump", "analyze"]:
        assert words in clrscope(*command, dump.target, status=1).stderr


def test_a_dump_that_is_cut_or_damaged(tmp_path):
    data = minidump()
    assert "cut-core" in kinds_of(saved(tmp_path, data[:-100]).json("threads"))
    for size in 10, 200:
        assert "cut off or damaged" in saved(tmp_path, data[:size]).run("threads", status=1).stderr
    chance = random.Random(1)
    for _ in range(40):
        changed = bytearray(data)
        for _ in range(30):
            changed[chance.randrange(6, len(data))] = chance.randrange(256)
        saved(tmp_path, changed).run("analyze", status={0, 1})
