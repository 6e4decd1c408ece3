"""Native blocks that are not freed, and the account of resident memory."""
import contextlib
import os
import struct
import subprocess
from pathlib import Path

import pytest
from dumps import Dump
from harness import (CLRSCOPE, PROBE, Recording, clrscope, dotnet, environment, finish, kinds_of, ready, record,
                     recording_of, started, wait_until, weight_of)

KEPT = {"Freed0": 0, "Alloc1": 1, "Zeroed2": 2, "Aligned3": 3, "Realloc4": 4, "Global5": 5, "Direct6": 6,
        "Mapped7": 7, "Library8": 8}

# A launch now and then loses a handful of small blocks, and says so.
FEW_BLOCKS = 20


def check_blocks(recording):
    # The runtime keeps blocks of its own as it prepares a first call, and on .NET 11 for a thread's first wait.
    stacks = [(frames, weight) for frames, weight in recording.stacks()
              if "Program.Main" in frames and "libcoreclr.so!?" not in frames[frames.index("Program.Main"):]
              and frames[-1] != "SystemNative_LowLevelMonitor_Create"]
    assert {name: weight_of(stacks, f"Probe.NativeBlocks.{name}") / 2**20 for name in KEPT} == KEPT
    (frames,) = [frames for frames, weight in stacks if weight == 8 * 2**20]
    assert "Program.Main" in frames and frames[-2:] == ["native_leak", "operator new(unsigned long)"]


@pytest.mark.also_on(11)
def test_every_way_to_allocate_and_free(profile):
    check_blocks(profile("blocks", options=["--nativemem"], input="\n\n"))


@pytest.mark.also_on(8)
def test_the_same_after_an_attach(runtime, out):
    with ready(dotnet(runtime), PROBE, "blocks") as target:
        before = import_tables(target.pid)
        with recording_of(target.pid, out, "--nativemem"):
            assert import_tables(target.pid) != before
            second = clrscope("record", target.pid, "--nativemem", "-o", out.with_suffix(".2"), status=1)
            assert "only one" in second.stderr
            print(file=target.stdin, flush=True)
            assert target.stdout.readline() == "done\n"
        assert import_tables(target.pid) == before
        assert finish(target)[0] == 0
    check_blocks(Recording(out))


def import_tables(pid):
    """The relocated constants of a library that imports malloc, as its program header PT_GNU_RELRO gives them."""
    first = next(line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                 if line.endswith("libSystem.Native.so"))
    library = Path(first[-1]).read_bytes()
    table, count = struct.unpack_from("32xQ16xH", library)
    [(start, size)] = [(start, size) for kind, start, size in
                       struct.iter_unpack("I12xQ16xQ8x", library[table:table + 56 * count]) if kind == 0x6474E552]
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(int(first[0].split("-")[0], 16) + start)
        return memory.read(size)


@pytest.mark.also_on(9, fault="native-leak")
@pytest.mark.parametrize("fault, method", [("native-leak", "LeakNative"), ("library-leak", "LeakInLibrary")])
def test_a_leak_is_the_first_finding(profile, fault, method):
    recording = profile("retention", fault, 2, options=["--nativemem", "--live"])
    report = recording.report("--metric", "nativemem")
    first = report["findings"][0]
    assert first["kind"] == "native-leak-suspect" and f"Probe.Retention.{method}" in first["message"]
    assert "leak-suspect" not in kinds_of(report) and report["lost"] < FEW_BLOCKS
    # While start-up crowds the queue, blocks are sampled, and the report states the error of that.
    site, truth = report["sites"][0], int(recording.output.split()[1])
    assert site["total"] == pytest.approx(truth, abs=truth / 100 + 2 * site["error"]) and site["error"] < truth / 5


@pytest.mark.one_runtime
def test_with_another_allocator(profile):
    variables = environment(LD_PRELOAD="libjemalloc.so.2")
    done = profile("churn", 1, options=["--nativemem"], env=variables, status=42)
    assert "hung" not in done.output
    recording = profile("retention", "native-leak", 1.5, options=["--nativemem"], env=variables)
    report = recording.report()
    leaked = int(recording.output.split()[1])
    assert report["sites"][0]["total"] == pytest.approx(leaked, rel=0.02) and report["total"] < leaked + 5e6
    # glibc's own count knows nothing of it.
    assert report["resident"][-1]["parts"]["other"] > leaked


def test_a_storm_is_sampled_without_bias(profile):
    report = profile("storm", 3_000_000, options=["--nativemem"]).report()
    site = report["sites"][0]
    assert site["function"] == "Probe.NativeBlocks.Storm" and report["lost"] < FEW_BLOCKS
    assert 0 < site["error"] < site["total"] / 4 and abs(site["total"] - 192e6) < 2.2 * site["error"]


@contextlib.contextmanager
def memory_limit(limit):
    """The file that takes a process into a new control group, under our own."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    old = "memory" in groups
    folder = Path(f"/sys/fs/cgroup{'/memory' + groups['memory'] if old else groups['']}/clrscope-{os.getpid()}")
    try:
        folder.mkdir()
        (folder / ("memory.limit_in_bytes" if old else "memory.max")).write_text(str(limit))
    except OSError as error:
        with contextlib.suppress(OSError):
            folder.rmdir()
        pytest.skip(f"cannot make a control group: {error}")
    try:
        yield folder / "cgroup.procs"
    finally:
        folder.rmdir()


@pytest.mark.also_on(8, server_gc=0)
@pytest.mark.also_on(11, server_gc=1)
@pytest.mark.parametrize("server_gc", [0, 1])
def test_the_account_of_resident_memory(profile, server_gc):
    report = profile("resident", options=["--nativemem"], env=environment(DOTNET_gcServer=server_gc)).report()
    parts = {name: size / 1e6 for name, size in report["resident"][-1]["parts"].items()}
    for name, planted, slack in [("managed_used", 100, 2), ("malloc_used", 100, 12), ("malloc_free", 118, 6),
                                 ("stacks", 30, 2), ("other", 45, 13), ("code", 1, 8), ("files", 20, 40)]:
        assert planted <= parts[name] < planted + slack, name
    assert "malloc-retention" in kinds_of(report)


@pytest.mark.also_on(9)
def test_the_account_of_an_idle_process(runtime, out):
    with ready(dotnet(runtime), PROBE, "resident") as target:
        account = record(target.pid, out, "--nativemem", seconds=0.5).report()["resident"][-1]
        resident = int(Path(f"/proc/{target.pid}/smaps_rollup").read_text().split("Rss:")[1].split()[0]) * 1024
        stacks = Dump(target.pid).whole("memory")["parts"]["stacks"]
    assert stacks == pytest.approx(account["parts"]["stacks"], abs=150_000)
    assert account["total"] - account["parts"]["agent"] == pytest.approx(resident, rel=0.01)
    assert account["parts"]["managed_used"] == 0 and account["parts"]["managed_undivided"] > 100e6
    assert 50e6 < account["parts"]["other"] < 58e6


def test_malloc_is_counted_beyond_32_bits(runtime, out):
    with ready(dotnet(runtime), PROBE, "huge-block") as target:
        parts = record(target.pid, out, "--nativemem", seconds=0.5).report()["resident"][-1]["parts"]
    assert 200e6 < parts["malloc_used"] < 220e6


@pytest.mark.root
def test_the_distance_to_the_limit(newest, out):
    limit = 460 * 2**20
    with memory_limit(limit) as members:
        with ready("sh", "-c", f'echo $$ > {members} && exec "$@"', "sh", newest, PROBE, "resident") as target:
            report = record(target.pid, out, "--nativemem", seconds=0.5).report()
    account = report["resident"][-1]
    assert account["limit"] == limit
    assert account["charged"] == pytest.approx(account["total"] - account["parts"]["files"], rel=0.1)
    assert ("memory-limit" in kinds_of(report)) == (account["charged"] > 0.9 * limit)
    assert "which leaves" in clrscope("report", out).stdout


def test_killing_clrscope_takes_the_hooks_out(newest, out):
    with ready(newest, PROBE, "retention", "queue", 0) as target:
        before = import_tables(target.pid)
        with started(CLRSCOPE, "record", target.pid, "--nativemem", "--live", "-o", out,
                     stderr=subprocess.PIPE) as recorder:
            recorder.stderr.readline()
            wait_until(lambda: import_tables(target.pid) != before)
        wait_until(lambda: import_tables(target.pid) == before)
        assert finish(target)[0] == 0
