"""Damaged heaps and files, and a target that must come to no harm."""
import contextlib
import gzip
import os
import random
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest
from confines import memory_group
from conftest import RUNTIMES
from harness import (CLRSCOPE, HEAPS, IDLE_AGENT, MAIN_PROFILER, PROBE, ask, clrscope, dotnet, environment, finish,
                     kinds_of, leftovers, ready, recording_of, started, wait_until)
from heaps import (HELD, Heap, all_children, core, overwrite, planted, runtime_folder, segments, snapshot,
                   stopped_threads)

NEWEST = RUNTIMES[-1]
# Nothing leads to an installed runtime.
NO_RUNTIMES = {"PATH": "", "HOME": "/nonexistent"}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    with planted(NEWEST, "store", "roots") as target:
        heap = core(NEWEST, target.pid, tmp_path_factory.mktemp("core") / "core")
    yield heap
    heap.target.unlink()


@pytest.mark.parametrize("kind", ["method-table", "size", "reference"])
def test_verify_names_the_corrupt_object(runtime, kind):
    with planted(runtime, "store") as target:
        heap = Heap(target.pid)
        assert heap.json("verify")["ok"]
        address = ask(target, f"corrupt={kind}").strip()
        [error] = heap.json("verify", status=1)["errors"]
        assert (error["kind"], error["address"]) == (kind, address)
        assert (error["before"]["type"], error["after"]["type"]) == ("System.Int16[]", "Shop.Bystander")
        assert address in heap.text("verify", status=1)
        stats = heap.json("stats")
    assert kinds_of(stats) == ([] if kind == "reference" else ["corrupt-heap"])
    counts = {row["name"]: row["count"] for row in stats["types"]}
    assert (counts["Shop.Bystander"], counts["Shop.Order"]) == (3, 1000)


def test_a_core_that_lacks_part_of_the_heap(copy):
    [(address,)] = copy.sql("select address from objects where type = 'Shop.Link' and retained = 24 * 25000")
    before = copy.json("stats")
    for header, _, start, size in segments(copy.target):
        if start <= int(address, 16) < start + size:
            overwrite(copy.target, header + 32, struct.pack("<Q", (int(address, 16) - start) // 4096 * 4096))
    stats = copy.json("stats", "--reachable")
    assert "missing-memory" in kinds_of(stats) and "corrupt-heap" not in kinds_of(stats)
    assert 0 < stats["objects"] < before["objects"] and stats["unread_bytes"] >= 24 * 24_000
    assert copy.json("verify")["ok"]


def test_a_cut_core(copy):
    size = copy.target.stat().st_size
    os.truncate(copy.target, size - 4096)
    assert copy.held(gaps=["cut-core", "missing-roots"]) == HELD
    assert "cut off after" in copy.text("stats")
    for left in (size * 9 // 10, size // 2, size // 100, 1000, 20):
        os.truncate(copy.target, left)
        done = copy.run("stats", "--retained", status={0, 1})
        assert "cut off" in " ".join((done.stdout + done.stderr).split())


def test_a_core_without_the_heap(runtime, tmp_path):
    with planted(runtime, "store", "roots") as target:
        done = core(runtime, target.pid, tmp_path / "core", "--normal").run("stats", status={0, 1})
    assert "--withheap" in done.stdout + done.stderr
    assert "corrupt" not in done.stdout


@pytest.mark.slow
def test_a_core_taken_during_a_collection(runtime, tmp_path):
    with planted(runtime, "store", "chain=1000000", "collecting=compacting") as target:
        for _ in range(40):
            heap = core(runtime, target.pid, tmp_path / "core")
            if "during-collection" in kinds_of(heap.json("stats")):
                break
    assert "while a GC was moving objects" in heap.text("stats", "--retained")
    assert "shows nothing" in heap.run("verify", status=1).stderr
    heap.target.unlink()


@pytest.mark.parametrize("rounds", [3, pytest.param(40, marks=pytest.mark.soak)])
def test_random_damage_never_crashes(copy, rounds):
    chance = random.Random(rounds)
    parts = [(offset, size) for _, offset, _, size in segments(copy.target) if size > 0]
    for _ in range(rounds):
        for offset, size in chance.choices(parts, k=300):
            overwrite(copy.target, offset + chance.randrange(size) // 8 * 8, chance.randbytes(8))
        for command in (["stats", "--retained"], ["inspect", "*"]):
            copy.run(*command, status={0, 1})


def test_code_is_never_loaded_on_the_word_of_a_dump(whole, tmp_path):
    alone = Heap(whole.target)
    message = alone.run("stats", status=1, env=NO_RUNTIMES).stderr
    assert f".NET {NEWEST} (build id" in message and "--runtime" in message
    assert str(runtime_folder(NEWEST).resolve()) in message
    assert alone.json("stats", env={**NO_RUNTIMES, "DOTNET_ROOT": str(dotnet(NEWEST).parent)})["objects"] > 50_000
    other = os.environ["CLRSCOPE_TEST_OLD_RUNTIME"]
    assert f"holds .NET {other}" in alone.run("stats", "--runtime", runtime_folder(other), status=1).stderr
    assert "has no libmscordaccore.so" in alone.run("stats", "--runtime", tmp_path, status=1).stderr
    shutil.copy(runtime_folder(NEWEST) / "libcoreclr.so", tmp_path)
    shutil.copy(runtime_folder(NEWEST) / "libclrjit.so", tmp_path / "libmscordaccore.so")
    assert "does not start" in alone.run("stats", "--runtime", tmp_path, status=1).stderr
    shutil.copy(CLRSCOPE, tmp_path / "libmscordaccore.so")
    assert "of another build" in alone.run("stats", "--runtime", tmp_path, status=1).stderr


@pytest.mark.slow
def test_a_core_from_another_machine(tmp_path):
    """Its files are gone from where it names them, and only in a sysroot."""
    there, sysroot = tmp_path / "there", tmp_path / "sysroot"
    shutil.copytree(dotnet(NEWEST).parent, there / "runtime", ignore=shutil.ignore_patterns("*AspNetCore*"))
    shutil.copytree(HEAPS.parent, there / "program")
    with ready(there / "runtime/dotnet", there / "program/Heaps.dll", "roots",
               env=environment(DOTNET_GCHeapHardLimit="4000000")) as target:
        subprocess.run(["gcore", "-o", tmp_path / "core", str(target.pid)], check=True, capture_output=True)
    path = tmp_path / f"core.{target.pid}"
    shutil.move(there, sysroot / there.relative_to("/"))
    assert Heap(path, "--sysroot", sysroot).held() == HELD
    nameless = Heap(path, "--runtime", runtime_folder(NEWEST)).json("stats")
    assert kinds_of(nameless) == ["unnamed-types"] and "--sysroot" in nameless["findings"][0]["message"]
    clrscope("snapshot", path, "--sysroot", sysroot, "-o", tmp_path / "heap")
    shutil.rmtree(sysroot)
    path.unlink()
    assert Heap(tmp_path / "heap").held() == HELD


def test_files_that_are_no_heap(whole, sample, tmp_path):
    good = tmp_path / "good"
    clrscope("snapshot", whole.target, *whole.options, "-o", good)
    data = good.read_bytes()
    cases = [(b"", "is empty"), (b"text\n", "neither a heap snapshot nor a core"), (gzip.compress(data), "unpack it"),
             (b"MDMP\x93\xa7", "cut off or damaged"), (sample.path.read_bytes(), "is a recording"),
             (Path("/bin/true").read_bytes(), "not a core"), (data[:10], "cut off"), (data[:-1], "cut off"),
             (data.replace(b"\r\n", b"\n"), "text mode"), (data[:14] + b"\x63\0" + data[16:], "format version 99"),
             (data[:500] + b"\xff\0" + data[502:], "is damaged")]
    for contents, message in cases:
        (tmp_path / "bad").write_bytes(contents)
        assert message in Heap(tmp_path / "bad").run("stats", status=1).stderr
    assert "No such file" in Heap(tmp_path / "none").run("stats", status=1).stderr
    assert "there is no file 'none'" in Heap("none").run("stats", status=1).stderr
    assert "is a heap snapshot" in clrscope("report", good, status=1).stderr
    assert "the core itself" in clrscope("snapshot", whole.target, "-o", whole.target, status=1).stderr
    with started("sleep", 60) as other:
        assert "not a .NET process" in clrscope("snapshot", other.pid, "-o", good, status=1).stderr
    assert good.read_bytes() == data


@pytest.mark.also_on(8, method="fork")
@pytest.mark.parametrize("method", ["fork", "stop"])
def test_killing_clrscope_at_any_moment_leaves_nothing(runtime, method, tmp_path):
    with planted(runtime, "roots", "forest=2000000") as target:
        command = [CLRSCOPE, "snapshot", target.pid, "--values", "--method", method, "-o", tmp_path / "heap"]
        start = time.monotonic()
        clrscope(*command[1:])
        whole_time = time.monotonic() - start
        (tmp_path / "heap").unlink()
        caught = 0
        for step in range(8):
            with started(*command, stderr=subprocess.DEVNULL) as reader:
                time.sleep(whole_time * step * step / 100)
                caught += bool(all_children(target.pid) or stopped_threads(target.pid))
                workers = all_children(reader.pid)
            wait_until(lambda: not all_children(target.pid) and not stopped_threads(target.pid))
            wait_until(lambda: not any(is_running(pid) for pid in workers))
            assert ask(target) == "done\n"
        assert caught > 0
        wait_until(lambda: method == "stop" or leftovers(target.pid) == IDLE_AGENT)
        assert os.listdir(tmp_path) in ([], ["heap"])
        assert finish(target)[0] == 0


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    return False


@contextlib.contextmanager
def copy_held(target, path):
    """Gives a stopped clrscope, and the id of the copy that it is reading."""
    for _ in range(20):
        with started(CLRSCOPE, "snapshot", target.pid, "--values", "-o", path, stderr=subprocess.PIPE) as reader:
            while not all_children(target.pid) and reader.poll() is None:
                pass
            reader.send_signal(signal.SIGSTOP)
            if children := all_children(target.pid):
                yield reader, children[0]
                return
    pytest.fail("no copy was seen")


def test_the_copy_holds_nothing_and_ends_with_the_target(runtime, tmp_path):
    with planted(runtime, "forest=2000000") as target, copy_held(target, tmp_path / "heap") as (reader, child):
        wait_until(lambda: len(os.listdir(f"/proc/{child}/fd")) <= 3
                   and Path(f"/proc/{child}/oom_score_adj").read_text() == "1000\n")
        target.kill()
        target.wait()
        wait_until(lambda: not is_running(child))
        reader.send_signal(signal.SIGCONT)
        assert "ended before" in reader.communicate()[1] and reader.returncode == 1
    assert not os.listdir(tmp_path)


def test_a_killed_copy_falls_back_to_a_stop(runtime, tmp_path):
    with planted(runtime, "roots", "forest=2000000") as target, copy_held(target, tmp_path / "heap") as (reader, child):
        os.kill(child, signal.SIGKILL)
        reader.send_signal(signal.SIGCONT)
        assert "It is stopped while" in reader.communicate()[1] and reader.returncode == 0
        assert finish(target)[0] == 0
    assert Heap(tmp_path / "heap").held() == HELD


def test_without_diagnostics_or_when_stopped(runtime, tmp_path):
    with planted(runtime, "roots", DOTNET_EnableDiagnostics=0) as target:
        message = clrscope("snapshot", target.pid, "-o", tmp_path / "heap").stderr
        assert "diagnostics are off" in message and "It is stopped while" in message and "stopped for" in message
        assert Heap(tmp_path / "heap").held() == HELD
        assert "Without --method" in Heap(target.pid, "--method", "fork").run("stats", status=1).stderr
        target.send_signal(signal.SIGSTOP)
        wait_until(lambda: stopped_threads(target.pid) == len(os.listdir(f"/proc/{target.pid}/task")))
        assert Heap(target.pid).held() == HELD
        wait_until(lambda: stopped_threads(target.pid) == len(os.listdir(f"/proc/{target.pid}/task")))
        target.send_signal(signal.SIGCONT)
        assert finish(target)[0] == 0


@pytest.mark.also_on(9)
def test_beside_a_recording_and_another_profiler(runtime, out):
    with planted(runtime, "roots", "collecting=compacting", **MAIN_PROFILER) as target:
        with recording_of(target.pid, out, "--all", "--nativemem"):
            for _ in range(3):
                assert Heap(target.pid, "--method", "fork").held() == HELD
        assert finish(target)[0] == 0


@pytest.mark.parametrize("seconds", [3, pytest.param(30, marks=pytest.mark.soak)])
def test_under_churn(runtime, seconds):
    with ready(dotnet(runtime), PROBE, "churn", 0) as target:
        end, heap, verdicts = time.monotonic() + seconds, Heap(target.pid, "--method", "fork"), []
        while time.monotonic() < end or len(verdicts) < 2:
            verdicts.append(heap.text("verify"))
        target.stdin.close()
        while target.poll() is None:
            verdicts += filter(None, [heap.text("verify", status={0, 1})])  # it may end at any moment
        assert target.returncode == 42
    assert all("No corruption" in text and "\n! " not in text for text in verdicts), verdicts


@pytest.mark.root
@pytest.mark.parametrize("method", ["fork", "stop"])
def test_as_an_ordinary_user_and_across_namespaces(public, method):
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    program = [public / "runtime/dotnet", public / "heaps/Heaps.dll", "roots", "busy"]
    with ready(*as_nobody, *program) as target:
        stats = Heap(target.pid, "--method", method).json("stats", "--reachable", prefix=as_nobody,
                                                          executable=public / "clrscope")
        assert {"name": "Shop.BySpinner", "count": 1}.items() <= next(
            row for row in stats["types"] if row["name"] == "Shop.BySpinner").items()
    with ready("unshare", "--pid", "--mount", "--fork", "--mount-proc", "--kill-child", *program) as outer:
        assert Heap(all_children(outer.pid)[0], "--method", method).held()["BySpinner"] == 1


@pytest.mark.root
def test_memory_headroom(runtime, tmp_path):
    with memory_group() as (inside, limit), planted(runtime, "roots", "forest=4000000", "rewriting=400",
                                                    prefix=inside) as target:
        used = int(next(limit.parent.glob("memory.[uc][su][ar][gr]e*")).read_text())
        limit.write_text(str(used + 60_000_000))
        assert "a fork needs" in clrscope("snapshot", target.pid, "-o", tmp_path / "heap").stderr
        # There is room to fork, but not for all that the process then writes to.
        limit.write_text(str(used + 200_000_000))
        assert "memory ran short" in clrscope("snapshot", target.pid, "--values", "-o", tmp_path / "heap").stderr
        assert Heap(tmp_path / "heap").held() == HELD
        limit.write_text(str(used + 60_000_000))
        assert "gave up" in Heap(target.pid).run("findings", prefix=inside, status=1).stderr
        assert finish(target)[0] == 0


def test_a_name_and_a_default_file(runtime, tmp_path):
    shutil.copytree(HEAPS.parent, tmp_path / "program")
    name = f"Heaps{os.getpid()}"
    for ending in ("dll", "runtimeconfig.json"):
        shutil.copy(HEAPS.with_suffix(f".{ending}"), tmp_path / f"program/{name}.{ending}")
    with ready(dotnet(runtime), tmp_path / f"program/{name}.dll") as target:
        message = clrscope("snapshot", name, cwd=tmp_path).stderr
        assert f"(pid {target.pid})" in message and "paused for" in message and "holds no values" in message
        assert "cannot write" in clrscope("snapshot", name, "-o", tmp_path / "no/heap", status=1).stderr
        assert snapshot(target.pid, next(tmp_path.glob(f"{name}-*.clrheap"))).json("stats")["objects"] > 100
