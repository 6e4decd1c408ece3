"""Programs do on the collector what they do on the stock one, and System.GC tells the truth."""
import json
import re
import statistics
import subprocess
import time
from pathlib import Path

import pytest
from collector import collections_of, gc_run, on_stock, result_of
from compiler import compile_command
from harness import (CLRSCOPE, COLLECTED, GCDUMP_PEER, SOAK_SECONDS, WEB, ask, children_of, clrscope, dotnet,
                     environment, finish, ready, started)

collecting = pytest.mark.parametrize("mode", ["collect", "check"])


@collecting
@pytest.mark.also_on(8, mode="collect")
@pytest.mark.also_on(11, mode="check")
@pytest.mark.parametrize("group", ["lifetimes", "shapes"])
def test_objects_live_and_die_as_on_the_stock_collector(mode, runtime, group):
    stock = json.loads(on_stock(runtime, group, env=environment(DOTNET_TieredCompilation=0)))
    assert set(stock.values()) == {True}
    assert result_of(mode, runtime, group, options=["--verify", "--interval", "500KB"]) == stock


@collecting
@pytest.mark.also_on(9, 11, mode="collect")
def test_collectible_assemblies(mode, runtime):
    assert result_of(mode, runtime, "plugins", 3, options=["--verify"]) == {"held": 3, "unloaded": 3, "counted": 9}


@pytest.mark.parametrize("mode, options, rounds", [
    ("collect", ["--interval", "100KB"], 100_000), ("collect", ["--verify", "--interval", "2MB"], 50_000),
    ("check", ["--verify"], 10_000), ("none", [], 50_000),
    pytest.param("collect", ["--interval", "300KB"], 2_000_000, marks=pytest.mark.soak)])
def test_threads_rewire_graphs(mode, options, rounds, runtime):
    done = gc_run(mode, runtime, "graph", 4, rounds, options=options)
    assert done.stdout == on_stock(runtime, "graph", 4, rounds)
    assert collections_of(done.stderr) > 20 if mode != "none" else collections_of(done.stderr) == 0


@collecting
@pytest.mark.also_on(8, mode="check")
@pytest.mark.also_on(9, mode="collect")
def test_the_numbers_of_system_gc(mode, runtime):
    moves = mode == "check"
    done = gc_run(mode, runtime, "api", options=["--heap-limit", "300MB", "--interval", "1GB", *["--no-timer"] * moves],
                  env=environment(DOTNET_gcServer=1))
    found = json.loads(done.stdout)
    assert found["ofThread"] == 12_800_000
    assert 0 <= found["ofAll"] - 12_800_000 < 20_000
    planted = 8_000_024 + 2000 * 1000 + (24 + 2001 * 8)
    assert 0 <= found["grown"] - planted < 50_000
    assert 0 <= found["used"] - found["usedAtStart"] - planted < 50_000
    assert sum(found["parts"]) == found["used"] <= found["TotalCommittedBytes"]
    assert found["parts"][3] == (0 if moves else 8_000_024)
    assert found["counts"] == ([2, 2, 2] if moves else [2, 1, 1])
    assert (found["young"], found["old"], found["Generation"], found["background"]) == (0, 2, 2, 0)
    assert found["isLast"] and found["Compacted"] == moves and not found["IsServerGC"]
    assert 7 <= found["PinnedObjectsCount"] < 20
    assert found["limit"] == found["TotalAvailableMemoryBytes"] == 300_000_000
    assert 0 < found["pause"] <= found["allPauses"] and found["MemoryLoadBytes"] > 0
    assert found["latency"] == "SustainedLowLatency"
    assert collections_of(done.stderr) == found["collections"]


@collecting
def test_no_gc_regions(mode, runtime):
    assert result_of(mode, runtime, "regions") == {"within": [True] * 5, "exceeded": True, "induced": True,
                                                   "tooLarge": True}


def test_none_never_collects(runtime):
    found = result_of("none", runtime, "api")
    assert (found["collections"], found["counts"], found["old"], found["ofThread"]) == (0, [0, 0, 0], 0, 12_800_000)


def test_memory_is_given_back(runtime):
    found = result_of("collect", runtime, "give-back")
    assert found["grown"] > 200e6 and found["left"] < 45e6


@pytest.mark.parametrize("mode, size, least", [("collect", 1000, 38e6), ("collect", 200_000, 38e6),
                                               ("check", 200_000, 38e6)])
def test_the_limit_ends_in_an_exception_that_can_be_survived(mode, size, least, runtime):
    """The program's own list takes 8 MB of it."""
    done = gc_run(mode, runtime, "hoard", size, options=["--heap-limit", "50MB"])
    assert all(least < held <= 42e6 for held in json.loads(done.stdout))
    assert "ended in OutOfMemoryException. The heap's limit was 50.0 MB" in done.stderr


def test_none_obeys_the_stock_collectors_limit(runtime):
    """The program's status is the megabytes that it has got."""
    gc_run("none", runtime, "hoard", 200_000, status=set(range(38, 43)),
           env=environment(DOTNET_GCHeapHardLimit=f"{50_000_000:x}"))


@pytest.mark.slow
@collecting
@pytest.mark.needs(GCDUMP_PEER)
def test_dotnet_gcdump_walks_the_heap(mode, newest, tmp_path):
    quiet = ["--no-timer", "--interval", "1GB"] * (mode == "check")
    with ready(CLRSCOPE, "gc-run", "--mode", mode, *quiet, "--", newest, COLLECTED, "wait", 12_345) as run:
        assert ask(run)
        subprocess.run([GCDUMP_PEER, "collect", "-p", str(children_of(run.pid)[0]), "-o", tmp_path / "own.gcdump"],
                       check=True, capture_output=True, timeout=60)
        assert finish(run)[0] == 0
    stats = json.loads(clrscope("heap", "stats", tmp_path / "own.gcdump", "--reachable", "--json").stdout)
    assert [each["count"] for each in stats["types"] if each["name"] == "Collected.Parcel"] == [12_345]


@pytest.mark.slow
@pytest.mark.parametrize("files", [2, pytest.param(40, marks=pytest.mark.soak)])
def test_the_compiler_writes_the_same_bytes(files, newest, tmp_path):
    command = compile_command(newest, tmp_path, files)
    subprocess.run(command, check=True)
    stock = (tmp_path / "Made.dll").read_bytes()
    for mode in ("collect", "check", "none"):
        (tmp_path / "Made.dll").unlink()
        done = clrscope("gc-run", "--mode", mode, "--", *command, timeout=300)
        assert (tmp_path / "Made.dll").read_bytes() == stock
        assert (collections_of(done.stderr) > 0) == (mode != "none")


def own_memory(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0]) * 1024


def serve_under_load(mode, runtime, seconds, **launch):
    """Returns the service's memory at each second, and what gc-run said."""
    with started(CLRSCOPE, "gc-run", "--mode", mode, "--", dotnet(runtime), WEB, stderr=subprocess.PIPE,
                 **launch) as run:
        url = run.stdout.readline().strip()
        sizes = []
        with started("wrk", "-t1", "-c16", "--timeout", "30s", f"-d{seconds}s", f"{url}/products/20") as load:
            while load.poll() is None:
                sizes.append(own_memory(children_of(run.pid)[0]))
                time.sleep(1)
            summary = load.stdout.read()
        assert int(re.search(r"(\d+) requests in", summary)[1]) > 100, summary
        assert "Non-2xx" not in summary and "Socket errors" not in summary, summary
        _, messages = run.communicate("", timeout=60)
        assert run.returncode == 0 and collections_of(messages) > 0, messages
    return sizes, messages


@pytest.mark.slow
@collecting
def test_a_service_under_load(mode, runtime):
    serve_under_load(mode, runtime, 3)


@collecting
@pytest.mark.soak
@pytest.mark.one_runtime
def test_a_service_keeps_steady_memory(mode, runtime):
    """Check mode gets few addresses, so that it uses them again and again."""
    few = environment(DOTNET_GCRegionRange=f"{8 << 30:x}") if mode == "check" else None
    sizes, messages = serve_under_load(mode, runtime, SOAK_SECONDS, env=few)
    quarters = [statistics.median(sizes[len(sizes) * part // 4:len(sizes) * (part + 1) // 4]) for part in range(4)]
    print(quarters, messages)
    assert quarters[3] < 1.1 * quarters[1]
    assert ("went through all its addresses" in messages) == (mode == "check")
