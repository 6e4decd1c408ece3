"""`watch` with its rolling window, and `report`, `diff` and `view` on that."""
import collections
import json
import os
import re
import socket
import time
from pathlib import Path

import pytest
from browser import viewer
from conftest import RUNTIMES
from harness import (CLRSCOPE, HEAPS, IDLE_AGENT, PROBE, Recording, ask, assert_sees_busy_thread, clrscope, dotnet,
                     environment, finish, kinds_of, leftovers, ready, record, recording_of, roughly, wait_until)
from pages import asked
from service import endpoints_of, running
from shop import PATHS, verdicts
from watching import busy, named, summed, watching

SPIN = "Probe.Burn.Spin"
ODD = "it's 100%_\\[a]\n<b>"


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    """One process was there before the watch, and one has come and gone."""
    folder = tmp_path_factory.mktemp("two")
    host, name = dotnet(RUNTIMES[-1]), f"Own{os.getpid()}"
    with busy(host, named(folder, name + "a"), OTEL_RESOURCE_ATTRIBUTES="service.version=1, team = a%2Cb") as first, \
            watching(folder / "store", name + "*", "--label", "zone=z", "--label-from", "odd=ODD") as watch:
        watch.wait_for("watching")
        with busy(host, named(folder, name + "b"), OTEL_SERVICE_NAME="cart", ODD=ODD,
                  OTEL_RESOURCE_ATTRIBUTES="service.version=2") as second:
            watch.wait_for("watching", 2)
            watch.wait_for_segments(6)
            assert finish(second) == (0, "done\n")
        watch.wait_for("has ended")
        watch.stop()
        wait_until(lambda: leftovers(first.pid) == IDLE_AGENT)
    watch.labels = [{"service": name + "a", "version": "1", "team": "a,b", "pid": str(first.pid)},
                    {"service": "cart", "version": "2", "odd": ODD, "pid": str(second.pid)}]
    return watch


@pytest.mark.root
def test_the_name_of_a_node_is_not_that_of_a_pod(newest, tmp_path):
    variables = environment(KUBERNETES_SERVICE_HOST="127.0.0.1", HOSTNAME="cart-1")
    with ready("unshare", "--uts", newest, PROBE, "serve", env=variables) as in_pod, \
            ready(newest, PROBE, "serve", env=variables) as on_node:
        clrscope("watch", in_pod.pid, on_node.pid, "-o", tmp_path / "window", "-d", "1.5s")
    pods = {each["pid"]: each["labels"].get("pod") for each in Recording(tmp_path / "window").report()["processes"]}
    is_host = os.readlink("/proc/self/ns/uts") == "uts:[4026531838]"
    assert pods == {in_pod.pid: "cart-1", on_node.pid: None if is_host else "cart-1"}


def test_processes_come_and_go_with_their_labels(two):
    report = two.window.report()
    common = {"host": socket.gethostname(), "zone": "z", "runtime": RUNTIMES[-1]}
    assert [{name: value for name, value in each["labels"].items() if name != "container"}
            for each in report["processes"]] == [{**common, **own} for own in two.labels]
    assert_sees_busy_thread(two.window)
    assert report["total"] / 1e9 == roughly(report["recording"]["kernel_cpu_seconds"])
    assert list((two.folder / "open").iterdir()) == []
    assert {path.stat().st_mode & 0o777 for path in two.segments()} == {0o600}
    assert "2 processes watched for" in clrscope("report", two.folder).stdout
    assert report["recording"]["recorder_cpu_seconds"] is None


def test_the_window_is_the_sum_of_its_segments_and_of_any_parts(two):
    whole = summed(two.window.stacks())
    assert sum((summed(Recording(path).stacks()) for path in two.segments()), collections.Counter()) == whole
    middle = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(int(two.segments()[-3].name[14:24])))
    for one, other in [(["--label", "version=1"], ["--label", "service=c?r*"]),
                       (["--label", "odd="], ["--label", f"odd={ODD}"]),
                       (["--until", middle], ["--since", middle])]:
        parts = [summed(two.window.stacks(*options)) for options in (one, other)]
        assert all(parts) and parts[0] + parts[1] == whole


def test_diff_and_view_query_it(two):
    old, new = (two.window.report("--label", f"version={version}")["total"] for version in "12")
    sides = ["--label", "version=2", "--old-label", "version=1"]
    total = json.loads(clrscope("diff", two.folder, two.folder, *sides, "--json").stdout)["total"]
    assert (total["old"], total["new"]) == (old, new)
    with viewer(CLRSCOPE, two.folder, "--baseline", two.folder, *sides) as (address, _):
        assert [each["pid"]
                for each in asked(address, "about")["recording"]["processes"]] == [int(two.labels[1]["pid"])]


def test_queries_that_find_nothing_and_wrong_usage(two, tmp_path):
    assert "has version=1, version=2" in clrscope("report", two.folder, "--label", "version=3", status=1).stderr
    assert "It runs from" in clrscope("report", two.folder, "--until", "2001-01-01", status=1).stderr
    (tmp_path / "mine").write_text("text")
    assert "none that `clrscope watch` has made" in clrscope("report", tmp_path, status=1).stderr
    assert "holds other files" in clrscope("watch", "none", "-o", tmp_path, status=1).stderr
    for words, text in [(["report", two.segments()[0], "--since", "1m"], "is neither"),
                        (["report", two.folder, "--since", "noon"], "is not a time"),
                        (["report", two.folder, "--since", "1m", "--until", "2m"], "before --until"),
                        *((["watch", "none", "-o", tmp_path / "new", *words], text) for words, text in [
                            (["--live"], "one whole recording"), (["--label", "a b=c"], "NAME=VALUE"),
                            (["--keep-on", "cpu"], "no trigger"), (["--size", "big"], "not a size"),
                            (["--clickhouse", "http://me:word@127.0.0.1"], "CLRSCOPE_CLICKHOUSE_AUTH")])]:
        assert text in clrscope(*words, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.also_on(8)
def test_a_kill_loses_nothing_that_was_recorded(runtime, tmp_path, out):
    with busy(dotnet(runtime)) as target, watching(tmp_path / "store", target.pid, "--segment", "2s") as watch:
        watch.wait_for("watching")
        assert "another `clrscope watch`" in clrscope("watch", "none", "-o", watch.folder, status=1).stderr
        watch.wait_for_segments(1)
        assert_sees_busy_thread(record(target.pid, out))
        watch.kill()
        wait_until(lambda: leftovers(target.pid) == IDLE_AGENT)
    cut = sum(Recording(path).report()["total"] for path in watch.segments())
    before = summed(watch.window.stacks())
    clrscope("watch", "none", "-o", watch.folder, "-d", "1ms")
    assert list((watch.folder / "open").iterdir()) == [] and summed(watch.window.stacks()) == before
    assert cut <= sum(Recording(path).report()["total"] for path in watch.segments()) == before.total()


def test_the_oldest_segments_make_room(newest, tmp_path):
    with busy(newest) as target, watching(tmp_path / "store", target.pid) as watch:
        watch.wait_for_segments(1)
    first = watch.segments()[0]
    old = [first.parent.with_name("2001-09-09T01Z") / f"{10**12 + at}-{10**12 + at + 1}{first.name[27:]}"
           for at in range(60)]
    old[0].parent.mkdir()
    for path in old:
        path.write_bytes(first.read_bytes())
    clrscope("watch", "none", "-o", watch.folder, "--size", "100kB", "-d", "1ms")
    left = watch.segments()
    assert 80_000 < sum(-path.stat().st_size // 4096 * -4096 for path in left) <= 100_000
    assert first in left and old[-1] in left and old[0] not in left
    first.write_bytes(first.read_bytes()[:30] + b"damage" + first.read_bytes()[36:])
    assert "--salvage" in clrscope("report", watch.folder, status=1).stderr
    assert "incomplete" in kinds_of(watch.window.report("--salvage"))


def test_every_kind_of_row_is_counted_once(runtime, tmp_path, out):
    flags = ["--all", "--awaits"]
    # Or the processor's cache decides whether there is a collection.
    with running(runtime, out, env=environment(DOTNET_GCgen0size="1000000")) as service:
        for path in PATHS:
            service.get(path)
        with watching(tmp_path / "store", service.process.pid, *flags) as watch:
            watch.wait_for("watching")
            with recording_of(service.process.pid, out, *flags):
                service.load([*PATHS, "/throw", "/allocate", "/lock"], 3, connections=4)
                time.sleep(0.3)
                throws = service.truth()["Throw"]
    assert len(watch.segments()) >= 3
    counts = [{name: each["requests"] for name, each in endpoints_of(source.report()).items() if each["requests"]}
              for source in (watch.window, service.recording)]
    assert counts[0] == counts[1] and counts[0]["GET /throw"] == throws
    assert watch.window.functions("--metric", "exceptions")["Shop.Burn.Throw"]["total"] == throws
    assert not any(each["chain wrong"] + each["endpoint wrong"] for each in verdicts(watch.window.stacks()).values())
    for metric, function in [("alloc", "Shop.Burn.Allocate"), ("locks", "Shop.Burn.Lock"),
                             ("awaits", "Shop.Helper.Work")]:
        assert watch.window.seconds(function, "--metric", metric) == pytest.approx(
            service.recording.seconds(function, "--metric", metric), rel=0.15), metric
    last = service.recording.report("--metric", "gc")["collections"][-1]["number"]
    regions = [[each for each in source.report("--collection", last)["collection"]["regions"]
                if each["generation"] != "frozen"] for source in (watch.window, service.recording)]
    assert regions[0] == regions[1] != []
    assert "live" not in watch.window.report()["recording"]["metrics"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["monitor", "handles"])
@pytest.mark.alone
def test_a_wait_that_a_cut_falls_into_counts_once(newest, tmp_path, kind):
    with ready(newest, PROBE, "planted", kind) as target, watching(tmp_path / "store", target.pid, "--locks") as watch:
        watch.wait_for("watching")
        time.sleep(1.6 - time.time() % 1)
        truth = sum(seconds for name, seconds in json.loads(ask(target)).items() if name != "count")
    parts = 0
    for index, path in enumerate(watch.segments()):
        (tmp_path / f"{index}/window/{path.parent.name}").mkdir(parents=True)
        for file in (path, watch.folder / "format"):
            (tmp_path / str(index) / file.relative_to(watch.folder)).symlink_to(file)
        threads = Recording(tmp_path / str(index)).report("--metric", "locks")["threads"]
        parts += sum(each["total"] for each in threads if each["name"] == "waiter")
    whole = watch.window.report("--metric", "locks", "--thread", "waiter")["total"]
    assert [whole / 1e9, parts / 1e9] == pytest.approx([truth] * 2, rel=0.1)


@pytest.mark.slow
@pytest.mark.alone
def test_a_full_journal_starts_a_new_session(newest, tmp_path):
    with busy(newest) as target, watching(tmp_path / "store", target.pid, "--size", "3MB", "--wall", "--rate",
                                          5000) as watch:
        journals = set()
        wait_until(lambda: journals.update(watch.folder.glob("open/*.clrscope")) or len(journals) >= 3, 60)
    report = watch.window.report("--metric", "wall", "--thread", "in-sleep")
    assert len(report["processes"]) == 1
    assert report["total"] / 1e9 == pytest.approx(report["recording"]["duration_seconds"], rel=0.1)


def test_an_idle_process_is_hardly_woken(newest, tmp_path):
    def wakes():
        return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", (task / "status").read_text())[1])
                   for task in Path(f"/proc/{target.pid}/task").iterdir() if "clrscope" in (task / "comm").read_text())

    with ready(newest, PROBE, "planted", "exceptions") as target, watching(tmp_path / "store", target.pid) as watch:
        watch.wait_for_segments(1)
        before, start = wakes(), time.monotonic()
        watch.wait_for_segments(3)
        assert wakes() - before < 4 * (time.monotonic() - start)


@pytest.mark.slow
@pytest.mark.parametrize("kind, finding", [("starvation", "thread-pool-starvation"), ("backlog", None)])
@pytest.mark.alone
def test_starvation_keeps_a_recording(newest, tmp_path, kind, finding):
    with ready(newest, PROBE, "planted", kind) as target, watching(
            tmp_path / "store", target.pid, "--segment", "1h", "--keep-on", "starvation") as watch:
        watch.wait_for("watching")
        ask(target)
    kept = [kinds_of(Recording(path).report()) for path in watch.folder.glob("kept/*-starvation.clrscope")]
    assert [finding in kinds for kinds in kept] == ([True] if finding else [])


@pytest.mark.slow
@pytest.mark.alone
def test_cpu_and_pauses_keep_a_recording_once(newest, tmp_path):
    with busy(newest) as target, watching(tmp_path / "store", target.pid, "--keep-on", "cpu:20%", "--keep-on",
                                          "cpu:900",
                                          "--keep-on", "pause:10s", "--cooldown", "1ms") as watch:
        watch.wait_for("% of a CPU")
        watch.wait_for_segments(2)
    [path] = watch.folder.glob("kept/*")
    assert path.name.endswith(f"-{target.pid}-cpu.clrscope") and Recording(path).seconds(SPIN) > 1


def test_memory_and_pauses_take_a_snapshot(newest, tmp_path):
    triggers = ["--snapshot-on", "memory:10MB", "--snapshot-on", "memory:1TB", "--keep-on", "pause:0.01ms"]
    with ready(newest, HEAPS, "roots", "busy", env=environment(DOTNET_GCgen0size=100000)) as target, watching(
            tmp_path / "store", target.pid, *triggers) as watch:
        watch.wait_for("was paused by a GC")
        wait_until(lambda: list(watch.folder.glob("kept/*.clrheap")), 60)
    [snapshot], [recording] = (list(watch.folder.glob(f"kept/*-{name}"))
                               for name in ("memory.clrheap", "pause.clrscope"))
    assert "Shop.BySpinner" in clrscope("heap", "stats", snapshot, "--json").stdout
    assert Recording(recording).report("--metric", "gc")["total"] > 0
    with ready(newest, PROBE, "serve") as target, watching(watch.folder, target.pid, *triggers, "--kept-size",
                                                           "1kB") as again:
        again.wait_for("is full")
    assert len(list(watch.folder.glob("kept/*"))) == 2
