"""Cores of every origin, and damaged ones: all that can be read is shown, and the rest is named."""
import os
import random
import subprocess

import pytest
from conftest import RUNTIMES
from dumps import Dump, names_of, of_file, taken_by_runtime, troubled
from harness import children_of, clrscope, kinds_of
from heaps import overwrite, runtime_folder, segments

NEWEST = RUNTIMES[-1]
COMMANDS = (["analyze"], ["threads"], ["frames"], ["memory"], ["stack-objects"], ["locks"], ["async"],
            ["async-locals"], ["exceptions"], ["threadpool"], ["modules"], ["il", "Bank.*"], ["disassemble", "Bank.*"])


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    with troubled(NEWEST, "deadlock=monitor", "locks", "awaits", "errors") as target:
        dump = taken_by_runtime(NEWEST, target.pid, tmp_path_factory.mktemp("core") / "core")
    yield dump
    dump.target.unlink()


def test_a_core_of_gcore(runtime, tmp_path):
    with troubled(runtime, "deadlock=mixed", DOTNET_GCHeapHardLimit="4000000") as target:
        subprocess.run(["gcore", "-o", tmp_path / "core", str(target.pid)], check=True, capture_output=True)
    dump = of_file(runtime, tmp_path / f"core.{target.pid}")
    assert kinds_of(dump.json("analyze")) == ["deadlock"]
    dump.target.unlink()


@pytest.mark.root
def test_a_core_that_gcore_took_from_outside_a_pid_namespace(tmp_path):
    with troubled(NEWEST, "deadlock=mixed", DOTNET_GCHeapHardLimit="4000000",
                  prefix=["unshare", "--pid", "--kill-child", "--mount-proc"]) as outer:
        [pid] = children_of(outer.pid)
        count = len(Dump(pid).whole("threads")["threads"])
        subprocess.run(["gcore", "-o", tmp_path / "core", str(pid)], check=True, capture_output=True)
    dump = of_file(NEWEST, tmp_path / f"core.{pid}")
    assert kinds_of(dump.json("analyze")) == ["deadlock"] and len(dump.whole("threads")["threads"]) == count
    dump.target.unlink()


@pytest.mark.also_on(8)
def test_a_core_without_the_heap_has_stacks(runtime, tmp_path):
    with troubled(runtime, "deadlock=monitor") as target:
        dump = taken_by_runtime(runtime, target.pid, tmp_path / "core", "--normal")
    answer = dump.json("threads")
    assert sum("Bank.Deadlocks.Transfer" in names_of(thread["frames"]) for thread in answer["threads"]) == 2
    assert "missing-heap" in kinds_of(answer)
    assert "Nothing was found" not in dump.text("analyze")
    for command in COMMANDS:
        assert "corrupt" not in dump.text(*command, status={0, 1})
    assert "cannot read the thread pool" in dump.run("threadpool", status=1).stderr
    assert "In what could be read" in dump.text("async")


def test_a_cut_core(copy):
    size = copy.target.stat().st_size
    os.truncate(copy.target, size - 4096)
    assert {"deadlock", "cut-core"} <= set(kinds_of(copy.json("analyze")))
    for left in (size * 9 // 10, size // 2, 1000):
        os.truncate(copy.target, left)
        done = copy.run("analyze", status={0, 1})
        assert "cut off" in " ".join((done.stdout + done.stderr).split())


def test_a_damaged_stack_is_marked_and_followed_further(copy):
    frames = copy.thread("Teller")["frames"]
    inner = [frame for frame in frames if frame["module"] == "libcoreclr.so"][1]
    address = (int(inner["address"], 16) + 1).to_bytes(8, "little")
    copy.target.write_bytes(copy.target.read_bytes().replace(address, b"\x11" * 8))
    answer = copy.json("threads", "Teller")
    [thread] = answer["threads"]
    assert "truncated-stacks" in kinds_of(answer) and thread["truncated"]
    assert "[frames missing]" in names_of(thread["frames"], "marker")
    assert names_of(thread["frames"])[-4:] == names_of(frames)[-4:]


@pytest.mark.parametrize("rounds", [2, pytest.param(25, marks=pytest.mark.soak)])
def test_random_damage_never_crashes(copy, rounds):
    chance = random.Random(rounds)
    parts = [(offset, size) for _, offset, _, size in segments(copy.target) if size > 0]
    for _ in range(rounds):
        for offset, size in chance.choices(parts, k=300):
            overwrite(copy.target, offset + chance.randrange(size) // 8 * 8, chance.randbytes(8))
        for command in COMMANDS:
            copy.run(*command, status={0, 1})


def test_a_missing_or_mismatched_runtime(whole):
    message = Dump(whole.target).run("analyze", status=1, env={"PATH": "", "HOME": "/nonexistent"}).stderr
    assert f".NET {NEWEST} (build id" in message and "--runtime" in message
    other = os.environ["CLRSCOPE_TEST_OLD_RUNTIME"]
    mismatched = Dump(whole.target, "--runtime", runtime_folder(other))
    assert f"holds .NET {other}" in mismatched.run("analyze", status=1).stderr


def test_files_that_are_no_dump(whole, tmp_path):
    clrscope("snapshot", whole.target, *whole.options, "-o", tmp_path / "heap")
    assert "holds no threads" in Dump(tmp_path / "heap").run("analyze", status=1).stderr
    (tmp_path / "windows").write_bytes(b"MDMP\x93\xa7")
    assert "cut off or damaged" in Dump(tmp_path / "windows").run("analyze", status=1).stderr
    assert "No such file" in Dump(tmp_path / "none").run("analyze", status=1).stderr
