"""Dumps of the Windows runtime, which tests/programs/windows/write_minidump.c has written under Wine."""
import json
import os

import pytest
from dumps import Dump, about_the_program, line_of, names_of, place_of
from harness import HEAPS, HEAP_ORACLE, TROUBLES, kinds_of, major
from heaps import HELD, Heap
from wine import clrscope_exe, on_windows, root_of, wine, write_minidump

pytestmark = [pytest.mark.windows, pytest.mark.parametrize("version", os.environ["WINDOWS_RUNTIMES"].split())]


class OnWindows:
    def run(self, command, *arguments, **more):
        return clrscope_exe(self.group, command, self.target, *arguments, *self.options, **more)


class WindowsHeap(OnWindows, Heap):
    pass


class WindowsDump(OnWindows, Dump):
    pass


@pytest.fixture
def taken(version, tmp_path):
    def take(kind, *command, **more):
        return kind(write_minidump(version, tmp_path / "app.dmp", *command, **more), "--runtime", root_of(version))
    yield take
    (tmp_path / "app.dmp").unlink(missing_ok=True)


def can_throw(version):
    """Under Wine 8, .NET 8 hangs at its first exception."""
    return major(version) > 8


def ask_clrmd(*arguments):
    return json.loads(wine(root_of("10.0.15") / "dotnet.exe", HEAP_ORACLE, *arguments))


def assert_counts_are_clrmds(stats, path):
    theirs = ask_clrmd(path)
    for row in stats["types"]:
        assert [row["count"], row["bytes"]] == [*map(sum, zip(*(theirs.pop(each) for each in row["method_tables"])))]
    assert not theirs


def test_the_heap_is_the_planted_one_and_that_of_clrmd(version, taken, tmp_path):
    heap = taken(WindowsHeap, HEAPS, "store", "roots", "garbage")
    stats = heap.json("stats")
    assert (stats["source"]["program"], stats["source"]["runtime"]) == ("Heaps", version)
    assert_counts_are_clrmds(stats, heap.target)
    assert heap.held() == HELD and heap.json("verify")["ok"]
    clrscope_exe("snapshot", heap.target, *heap.options, "--values", "-o", tmp_path / "for-linux")
    query = ("select sum(field(address, 'id')), max(field(address, 'Customer.Name')) "
             "from objects where type = 'Shop.Order'")
    assert Heap(tmp_path / "for-linux").sql(query) == heap.sql(query) != [(None, None)]


def test_stacks_are_whole_and_those_of_clrmd_and_a_deadlock_is_named(version, taken):
    dump = taken(WindowsDump, TROUBLES, "deadlock=monitor", "awaits", *["errors"] * can_throw(version))
    threads = dump.whole("threads")["threads"]
    theirs = {int(number): [each["stack_pointer"] for each in frames]
              for number, frames in ask_clrmd(dump.target, "stacks").items()}
    for thread in threads:
        ours = {int(frame["stack_pointer"], 16) for frame in thread["frames"] if frame["kind"] in ("managed", "stub")
                and "address" in frame}
        assert sorted(ours) == theirs.pop(thread["os_id"], []), thread
    assert not theirs
    assert line_of("Deadlocks.cs", "wait") in [frame.get("line") for frame in dump.thread("Teller")["frames"]]
    [deadlock] = [each for each in dump.findings() if each["kind"] == "deadlock"]
    assert all(name in deadlock["message"] for name in ("Teller", "Auditor", "Bank.Deadlocks.Checking"))
    for command in "locks", "async", "exceptions", "threadpool", "modules", "frames":
        assert dump.whole(command)
    # Linux has the same threads, as far as their first managed frame.
    on_linux = {each["os_id"]: each for each in Dump(dump.target).json("threads")["threads"]}
    for whole in threads:
        native = [frame["address"] for frame in on_linux[whole["os_id"]]["frames"] if frame["kind"] == "native"]
        assert native and native == [frame.get("address") for frame in whole["frames"][:len(native)]]


@pytest.mark.parametrize("crash, kind, words", [
    ("unhandled", "exception", "No cover"), ("managed", "access-violation", place_of("Crashes.cs", "write")),
    ("overflow", "stack-overflow", "Bank.Crashes.Ping")])
def test_a_crash(version, taken, crash, kind, words):
    if crash == "unhandled" and not can_throw(version):
        pytest.skip("under Wine, this runtime cannot throw an exception")
    dump = taken(WindowsDump, TROUBLES, crash=crash)
    [finding] = about_the_program(dump.findings())
    assert finding["kind"] == kind and words in finding["message"]
    assert "Bank.Crashes.Crash" in names_of(dump.thread("Teller")["frames"])


def test_the_dac_comes_only_from_an_installation_and_a_cut_dump_says_so(version, taken, tmp_path):
    heap = taken(WindowsHeap, HEAPS, "store")
    assert f".NET {version}, which is not installed here" in clrscope_exe("heap", "stats", heap.target, status=1).stderr
    clrscope_exe("heap", "stats", heap.target, variables={"DOTNET_ROOT": on_windows(root_of(version))})
    size = heap.target.stat().st_size
    for part in 0.999, 0.9, 0.5, 0.1:
        os.truncate(heap.target, int(size * part))
        for group, command in ("heap", "stats"), ("dump", "threads"):
            done = clrscope_exe(group, command, heap.target, *heap.options, "--json", status={0, 1})
            assert "cut off" in done.stderr if done.returncode else "cut-core" in kinds_of(json.loads(done.stdout))


@pytest.mark.parametrize("kind", ["join", "reader-writer", "task"])
def test_other_cycles_are_found_too(version, taken, kind):
    if kind == "join" and major(version) >= 11:
        pytest.skip("the frames of this runtime's join do not refer to the other thread")
    [finding] = about_the_program(taken(WindowsDump, TROUBLES, f"deadlock={kind}").findings())
    assert finding["kind"] == "deadlock" and "Teller" in finding["message"] and "Auditor" in finding["message"]
