"""What stays alive, and the findings about a program with one planted fault."""
import json
import re
import subprocess
import time

import pytest
from harness import (NATIVE_MEMORY, PEER, PROBE, ROOT, clrscope, collections_in, dotnet, environment, kinds_of, ready,
                     record, recording_of, weight_of)

# Without this, how often the collector runs depends on the processor's cache.
SMALL_GEN0 = {"DOTNET_GCgen0size": "1000000", "DOTNET_GCgen0MaxBudget": "1000000"}
SOURCE = (ROOT / "tests/programs/Probe/Retention.cs").read_text().splitlines()


def blamed_line(finding):
    return SOURCE[int(re.search(r"\(Retention.cs:(\d+)\)", finding["message"])[1]) - 1]


@pytest.mark.also_on(8, options=[], server_gc=0)
@pytest.mark.also_on(11, server_gc=1)
@pytest.mark.parametrize("options, server_gc", [([], 0), ([], 1), (["--alloc-exact"], 0)], ids=str)
def test_generation_at_death(profile, options, server_gc):
    recording = profile("generations", options=["--live", *options], env=environment(DOTNET_gcServer=server_gc))
    alive, dropped, staying = json.loads(recording.output)
    assert alive == 0, "following an object kept it alive"
    assert server_gc or (dropped, staying) == ([60e6] * 3, [0, 0, 60e6])
    live, allocated = recording.stacks("--metric", "live"), recording.stacks("--metric", "alloc")
    assert weight_of(live, "Probe.Retention.Stay") == pytest.approx(60e6, rel=0.2)
    if not options:
        assert weight_of(live, "Probe.Retention.Stay") == pytest.approx(
            weight_of(allocated, "Probe.Retention.Stay"), rel=0.01)
    for name in ("DieYoung", "DieInTheMiddle", "DieOld"):
        assert weight_of(live, f"Probe.Retention.{name}") < 0.5e6 < weight_of(allocated, f"Probe.Retention.{name}")
    lifetimes = recording.report("--metric", "live")["lifetimes"]
    assert list(lifetimes["died_in"].values())[:3] == pytest.approx(dropped, rel=0.2, abs=12e6)
    reached = [sum(dropped[generation:] + staying[generation:]) for generation in range(3)]
    assert list(lifetimes["reached"].values()) == pytest.approx(reached, rel=0.13, abs=12e6)
    assert sum(lifetimes["died_by_age"]) == sum(lifetimes["died_in"].values())


@pytest.mark.parametrize("server_gc", [0, 1])
def test_large_garbage_is_never_called_alive(profile, server_gc):
    recording = profile("retention", "large", 2, options=["--live"], env=environment(DOTNET_gcServer=server_gc))
    collections = recording.report("--metric", "gc")["collections"]
    ends = [item["start_seconds"] + item["duration_seconds"] for item in collections]
    assert "background" in {item["kind"] for item in collections}
    for end in ends[:12]:
        stacks = recording.stacks("--to", f"{end:.6f}s")
        assert weight_of(stacks, "Probe.Retention.ChurnLarge") < 2e6


def test_a_leak_is_the_first_finding(profile):
    recording = profile("retention", "leak", 2.5, options=["--live", *NATIVE_MEMORY], env=environment(**SMALL_GEN0))
    for metric in ("live", "gc"):
        first = recording.report("--metric", metric)["findings"][0]
        assert first["kind"] == "leak-suspect" and "the managed leak" in blamed_line(first)
    report = recording.report()
    assert "native-leak-suspect" not in kinds_of(report)
    series = next(site["total"] for site in report["timeline"]["sites"]
                  if (site["function"], site["what"]) == ("Probe.Retention.Leak", "System.Byte[]"))
    assert series == sorted(series) and series[5] < 0.7 * series[-1]
    assert report["timeline"]["total"][-1] == report["total"]
    assert recording.report("--to", "1.2s")["total"] < 0.7 * report["total"]


@pytest.mark.alone
def test_a_batch_job_that_builds_its_result_has_no_leak(profile):
    report = profile("retention", "batch", 2.5, options=["--live"], env=environment(**SMALL_GEN0)).report()
    # That is enough for a suspect in a service.
    assert sum(site["total"] for site in report["sites"] if site["function"] == "Probe.Retention.Leak") > 2e6
    assert "leak-suspect" not in kinds_of(report)


@pytest.mark.parametrize("fault, kinds", [("leak", ["leak-suspect"]), ("queue", [])])
def test_leaks_after_an_attach(runtime, out, fault, kinds):
    with ready(dotnet(runtime), PROBE, "retention", fault, 0, env=environment(**SMALL_GEN0)) as target:
        report = record(target.pid, out, "--live", seconds=3).report()
    assert [kind for kind in kinds_of(report) if "leak" in kind][:1] == kinds
    assert all(site["function"] != "Probe.Retention.FillCache.lambda#0" for site in report["sites"])


@pytest.mark.one_runtime
@pytest.mark.parametrize("fault, kind, blamed", [
    ("queue", None, None),
    ("mid-life", "mid-life-promotion", "Recent.Enqueue"),
    ("large", "large-object-churn", "new long[50_000]"),
    ("boxing", "boxing", "Sink = index"),
    ("pinning", "pinning", None),
])
def test_each_fault_gets_its_finding_and_no_other(profile, fault, kind, blamed):
    recording = profile("retention", fault, 3, options=["--live", *NATIVE_MEMORY], env=environment(**SMALL_GEN0))
    findings = [item for item in recording.report()["findings"]
                if item["about"] == "program" and item["kind"] != "gc-pauses"]
    # A queue may be long enough to reach generation 2 now and then.
    findings = [item for item in findings if (fault, item["kind"]) != ("queue", "mid-life-promotion")]
    assert [item["kind"] for item in findings] == ([kind] if kind else [])
    assert blamed is None or blamed in blamed_line(findings[0])


@pytest.mark.one_runtime
def test_without_a_collection_nothing_is_called_alive(profile):
    report = profile("shapes", 10_000, options=["--live"], env=environment(DOTNET_GCgen0size="4000000")).report()
    assert report["total"] == 0 and report["lifetimes"]["unjudged"] > 1e6
    assert kinds_of(report) == ["too-few-collections"]


@pytest.mark.slow
@pytest.mark.needs(PEER)
def test_handles_are_given_back(runtime, out):
    def handles():
        trace = out.with_suffix(".nettrace")
        subprocess.run([PEER, "collect", "-p", str(target.pid), "--profile", "gc-collect", "--duration", "00:00:01",
                        "-o", trace], stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return collections_in(trace, dotnet(runtime))[-1]["handles"]

    with ready(dotnet(runtime), PROBE, "retention", "leak", 0, env=environment(**SMALL_GEN0)) as target:
        before = handles()
        with recording_of(target.pid, out, "--live"):
            time.sleep(1)
            assert handles() > before + 200
        assert handles() < before + 30


def test_every_metric_is_reported_and_exported(profile):
    recording = profile("retention", "native-leak", 1, options=["--all", "--nativemem", "--callbacks"],
                        env=environment(**SMALL_GEN0))
    metrics = recording.report()["recording"]["metrics"]
    assert metrics == ["cpu", "wall", "alloc", "live", "nativemem", "io", "locks", "exceptions", "gc", "jit"]
    # This program neither waits nor throws, and calls nothing.
    for metric in set(metrics) - {"io", "locks", "exceptions"}:
        report = recording.report("--metric", metric)
        assert report["unit"] == ("bytes" if metric in ("alloc", "live", "nativemem") else "nanoseconds")
        assert report["total"] == sum(weight for _, weight in recording.stacks("--metric", metric)) > 0
        assert "Also recorded" in clrscope("report", recording.path, "--metric", metric).stdout
        page = clrscope("export", recording.path, "--metric", metric, "--format", "html").stdout
        assert f'"total":{report["total"]}' in page and f'"unit":"{report["unit"]}"' in page
