"""The objects and the live set, from every source and under every collector."""
import json
import resource
import signal
import statistics
import subprocess
from pathlib import Path

import pytest
from harness import DUMP_PEER, HEAPS, HEAP_ORACLE, ask, dotnet, finish, ready, wait_until
from heaps import BUSY, COLLECTORS, HELD, Heap, core, planted, runtime_folder, snapshot

BY_THROWERS = dict.fromkeys(("ByCatch", "ByFinally", "ByFilter", "ByRethrow"), 16)


@pytest.mark.also_on(8, collector="server")
@pytest.mark.also_on(9, collector="server-segments")
@pytest.mark.also_on(11, collector="workstation")
@pytest.mark.parametrize("collector", COLLECTORS)
def test_the_live_set_is_the_planted_one(runtime, collector, tmp_path):
    with planted(runtime, "store", "roots", "garbage", collector=collector) as target:
        quiet = snapshot(target.pid, tmp_path / "quiet")
        assert quiet.held() == HELD
        types = quiet.types()
        assert [types[f"Shop.{name}"]["count"] for name in ("DeadPlain", "DeadWeak", "DeadDependent")] == [100] * 3
        assert (types["Shop.Link"]["count"], types["Shop.Link"]["bytes"]) == (50_000, 50_000 * 24)
        source = quiet.json("stats")["source"]
        assert (source["method"], source["runtime"], source["pid"]) == ("fork", runtime, target.pid)
        assert (source["gc"] == "server", source["regions"]) == ("server" in collector, "segments" not in collector)

        # Between safe points a stale word may keep a dead object, so the garbage goes first.
        ask(target, "collect")
        ask(target, "busy")
        for method in ("fork", "fork", "fork", "stop", "stop"):
            assert Heap(target.pid, "--method", method).held() == BUSY
        assert finish(target)[0] == 0


@pytest.mark.also_on(8, 11)
def test_nothing_that_survives_a_collection_is_dead(runtime):
    """The collector is the oracle for the runtime's own roots, which no test can plant."""
    with planted(runtime, "store", "roots", "collect", "collect", "collect", collector="server") as target:
        old = Heap(target.pid).sql("select distinct type, reachable from objects where generation in (2, 3, 4)")
    assert ("Shop.Order", 1) in old
    # That one finalizes itself again and again.
    assert {name for name, reachable in old if not reachable} <= {"System.Gen2GcCallback"}


@pytest.mark.also_on(9, kind="background")
@pytest.mark.parametrize("kind, collector", [("compacting", "server"), ("background", "workstation")])
def test_under_constant_collections(runtime, kind, collector):
    with planted(runtime, "store", "roots", "busy", f"collecting={kind}", collector=collector) as target:
        for method in ("fork", "fork", "fork", "fork", "stop"):
            heap = Heap(target.pid, "--method", method)
            assert heap.held() == BUSY
            assert heap.json("verify")["ok"]
        assert finish(target)[0] == 0


@pytest.mark.parametrize("method", ["fork", "stop"])
@pytest.mark.parametrize("looks", [3, pytest.param(100, marks=pytest.mark.soak)])
def test_threads_that_throw_hold_their_locals(runtime, method, looks):
    """The DAC misses a hijacked thread's older frames. That is rare, so only the soak is likely to meet it."""
    with planted(runtime, "throwers") as target:
        for _ in range(looks):
            assert Heap(target.pid, "--method", method).held() == BY_THROWERS
        assert finish(target)[0] == 0


def test_throwing_threads_whose_stacks_lie_where_clrscope_has_memory(runtime):
    """Without random addresses, the limit on a process's stack decides where its other mappings start."""
    top_of_memory, fixed = 1 << 47, ("setarch", "--addr-no-randomize")
    with planted(runtime, "throwers", prefix=fixed, DOTNET_GCRegionRange=f"{1 << 30:x}") as target:
        mappings = [[int(end, 16) for end in line.split()[0].split("-")]
                    for line in Path(f"/proc/{target.pid}/maps").read_text().splitlines()]
        stack_size = statistics.mode(end - start for start, end in mappings if 1 << 20 <= end - start <= 1 << 24)
        limit = top_of_memory - statistics.median_low(end for start, end in mappings if end - start == stack_size)
        for _ in range(3):
            assert Heap(target.pid).held(prefix=("prlimit", f"--stack={limit}", *fixed)) == BY_THROWERS
        assert finish(target)[0] == 0


def test_while_contexts_unload(runtime):
    with planted(runtime, "roots", "unloading") as target:
        for _ in range(10):
            assert Heap(target.pid, "--method", "fork").held() == HELD
        assert finish(target)[0] == 0


@pytest.mark.also_on(8, collector="segments")
@pytest.mark.also_on(11, collector="server")
@pytest.mark.parametrize("collector", ["server", "segments"])
def test_counts_and_sizes_equal_those_of_clrmd(runtime, newest, collector, tmp_path):
    with planted(runtime, "store", "roots", "garbage", "forest=100000", collector=collector) as target:
        # ClrMD fails on an object that is only half made, and the program allocates until it sleeps in its read.
        ask(target)
        wait_until(lambda: Path(f"/proc/{target.pid}/stat").read_text().rsplit(")", 1)[1].split()[0] == "S")
        heap = core(runtime, target.pid, tmp_path / "core")
    theirs = json.loads(subprocess.run([newest, HEAP_ORACLE, heap.target], capture_output=True, check=True).stdout)
    ours = heap.json("stats")
    assert ours["objects"] == sum(count for count, _ in theirs.values()) > 150_000
    for row in ours["types"]:
        parts = [theirs[table] for table in row["method_tables"]]
        assert [row["count"], row["bytes"]] == [sum(column) for column in zip(*parts)], row["name"]
    assert heap.held() == HELD
    heap.target.unlink()


def check_core(heap):
    assert heap.held() == HELD
    assert heap.json("inspect", "Order")["fields"]["Customer"]["type"] == "Shop.Customer"
    assert heap.json("why", "ByStack")["paths"][0]["root"]["name"] == "Shop.Roots.HoldOnThread"
    heap.target.unlink()


def test_a_core_of_gcore(runtime, tmp_path):
    with planted(runtime, "store", "roots", DOTNET_GCHeapHardLimit="4000000") as target:
        subprocess.run(["gcore", "-o", tmp_path / "core", str(target.pid)], check=True, capture_output=True)
    check_core(Heap(tmp_path / f"core.{target.pid}", "--runtime", runtime_folder(runtime)))


@pytest.mark.also_on(9)
def test_a_core_of_the_kernel(runtime, tmp_path):
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core") or hard != resource.RLIM_INFINITY:
        pytest.skip("this system does not write cores into the working folder")
    with ready("prlimit", "--core=unlimited", dotnet(runtime), HEAPS, "store", "roots", cwd=tmp_path) as target:
        target.send_signal(signal.SIGSYS)
        assert target.wait(60) == -signal.SIGSYS
    check_core(Heap(next(tmp_path.glob("core*")), "--runtime", runtime_folder(runtime)))


@pytest.mark.one_runtime
@pytest.mark.needs(DUMP_PEER)
def test_a_core_of_dotnet_dump(runtime, tmp_path):
    with planted(runtime, "store", "roots") as target:
        subprocess.run([DUMP_PEER, "collect", "-p", str(target.pid), "--type", "Heap", "-o", tmp_path / "core"],
                       check=True, capture_output=True)
    check_core(Heap(tmp_path / "core", "--runtime", runtime_folder(runtime)))
