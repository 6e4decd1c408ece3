"""Allocations by stack and type, against the runtime's own counter."""
import json
import re
from pathlib import Path

import pytest
from harness import (COLLECTORS, PEER, PROBE, ROOT, Recording, ask, clrscope, dotnet, environment, finish, kinds_of,
                     major, output_of, ready, record, recording_of, weight_of)

TYPES = {"Small": "Probe.Parcel", "Medium": "System.Int32[]", "Text": "System.String", "Large": "System.Byte[]"}
SOURCE = (ROOT / "tests/programs/Probe/Allocations.cs").read_text().splitlines()


def verifying(runtime, server_gc, gen0size):
    """With GC events and a varying number of heaps, .NET 9 can fail its heap check, without clrscope too."""
    fixed = {"DOTNET_GCDynamicAdaptationMode": 0} if major(runtime) == 9 else {}
    return environment(DOTNET_HeapVerify=1, DOTNET_GCgen0size=gen0size, DOTNET_gcServer=server_gc, **fixed)


def bytes_of(stacks, site):
    own = [(frames, weight) for frames, weight in stacks if frames[-1] == f"[type] {TYPES[site]}"]
    return weight_of(own, f"Probe.Allocations.{site}")


@pytest.mark.slow
@pytest.mark.one_runtime
@pytest.mark.parametrize("pattern, server_gc", [("periodic", 0), ("random", 1)])
def test_samples_are_unbiased_and_know_their_error(profile, pattern, server_gc):
    recording = profile("allocations", pattern, 2000, options=["--alloc"], env=environment(DOTNET_gcServer=server_gc))
    stacks, report = recording.stacks(), recording.report()
    assert (report["metric"], report["unit"], report["method"], report["lost"]) == ("alloc", "bytes", "random", 0)
    assert report["total"] == sum(weight for _, weight in stacks) == sum(item["self"] for item in report["functions"])
    assert report["truncated"] < report["samples"] / 1000
    assert "biased-allocations" not in kinds_of(report)
    for name, truth in json.loads(recording.output).items():
        assert bytes_of(stacks, name) == pytest.approx(truth, rel=0.03)
        (site,) = [item for item in report["sites"] if item["function"] == f"Probe.Allocations.{name}"]
        assert site["what"] == TYPES[name] and f"void {name}()" in SOURCE[site["line"] - 1]
        assert 0.005 < site["error"] / truth < 0.02 and abs(site["total"] - truth) < 2.2 * site["error"]
    parcels = next(item for item in report["types"] if item["name"] == "Probe.Parcel")
    assert parcels["objects"] == pytest.approx(parcels["total"] / 32)
    assert {32, 256, 1024, 262144} <= {item["up_to"] for item in report["sizes"] if item["total"] > 1e9}


@pytest.mark.also_on(8, 9, 11, collector="workstation")
@pytest.mark.also_on(8, collector="server")
@pytest.mark.also_on(9, collector="segments")
@pytest.mark.parametrize("collector", COLLECTORS)
def test_allocations_that_repeat_are_not_biased_on_any_runtime(profile, collector):
    recording = profile("allocations", "periodic", 500, options=["--alloc"], env=environment(**COLLECTORS[collector]))
    stacks, report = recording.stacks(), recording.report()
    assert (report["method"], report["biased"], report["lost"]) == ("random", False, 0)
    # About four standard deviations.
    assert {name: bytes_of(stacks, name) for name in TYPES} == pytest.approx(json.loads(recording.output), rel=0.06)


@pytest.mark.also_on(8, 9, 11)
def test_small_objects_between_large_ones_get_their_own_bytes(profile):
    recording = profile("lopsided", 200, options=["--alloc"])
    assert bytes_of(recording.stacks(), "Small") == pytest.approx(json.loads(recording.output)["Small"], rel=0.1)


@pytest.mark.also_on(8, 11)
def test_a_flood_of_allocations_is_sampled_less_often_and_without_bias(profile):
    rounds, each = 600_000, 30_024 + 30 * 32
    recording = profile("lopsided", rounds // 1000, options=["--alloc", "--live"])
    report = recording.report("--metric", "alloc")
    assert 100_000 < report["samples"] < 0.8 * rounds * each / 102_400 and report["lost"] == 0
    assert report["method"] == "random" and report["widest_sample_distance"] > 102_400
    assert abs(report["total"] - rounds * each) < 2.2 * report["error"] < 0.1 * rounds * each
    (small,) = [site for site in report["sites"] if site["function"] == "Probe.Allocations.Small"]
    assert abs(small["total"] - json.loads(recording.output)["Small"]) < 2.2 * small["error"] < 0.3 * small["total"]
    text = clrscope("report", recording.path, "--metric", "alloc").stdout
    assert "instead of 102 kB, to keep the overhead low" in " ".join(text.split())


def test_samples_with_awaiters_are_thinned_out_sooner(profile):
    rounds, each = 200_000, 30_024 + 30 * 32
    report = profile("lopsided", rounds // 1000, options=["--alloc", "--async"]).report()
    assert 2500 < report["samples"] < 0.8 * rounds * each / 102_400 and report["lost"] == 0
    assert abs(report["total"] - rounds * each) < 2.2 * report["error"] < 0.3 * rounds * each


@pytest.mark.also_on(11, server_gc=0)
@pytest.mark.parametrize("server_gc", [0, 1])
def test_the_hook_takes_over_from_the_runtimes_sampling_and_leaves_the_heap_whole(runtime, out, server_gc):
    variables = verifying(runtime, server_gc, "4000000")
    with ready(dotnet(runtime), PROBE, "loop", 1024, 200, env=variables) as target:
        def samples_itself():
            view = clrscope("top", target.pid, "--json", "--no-io", "-d", 2).stdout.splitlines()[0]
            return "AllocationSampling" in json.loads(view)["keywords_without_top"]["names"]

        with recording_of(target.pid, out, "--alloc", "--live"):
            assert samples_itself() == (major(runtime) >= 10)
            rounds = 0
            while rounds < 5 or samples_itself():
                assert rounds < 100
                for _ in range(5):
                    ask(target)
                    rounds += 1
        report = Recording(out).report("--metric", "alloc")
        assert abs(report["total"] - rounds * 200e6) < 2.2 * report["error"] < 0.1 * report["total"]
        assert finish(target)[0] == 0


@pytest.mark.also_on(11)
def test_the_hook_takes_over_while_dynamic_methods_are_unloaded_and_loses_nothing(runtime, out):
    with ready(dotnet(runtime), PROBE, "loop-unloading", 1024, 200,
               env=environment(DOTNET_GCgen0size="400000")) as target:
        for _ in range(3):
            with recording_of(target.pid, out, "--alloc"):
                spent = 0.0
                while spent < 0.5:
                    spent += float(ask(target))
            assert Recording(out).report()["lost"] == 0
        assert finish(target)[0] == 0


@pytest.mark.needs(PEER)
def test_the_runtimes_ticks_are_marked_as_biased(newest, tmp_path):
    trace = Recording(tmp_path / "ticks.nettrace")
    output_of(PEER, "collect", "--profile", "gc-verbose", "-o", trace.path, "--", newest, PROBE, "lopsided", 100)
    report = trace.report("--metric", "alloc")
    assert report["biased"] and report["error"] is None and "biased-allocations" in kinds_of(report)
    assert bytes_of(trace.stacks("--metric", "alloc"), "Small") < 96e6 / 2
    text = clrscope("report", trace.path, "--metric", "alloc").stdout
    assert re.search(r"~[\d.]+% +~[\d.]+ GB +biased +~[\d,]+ +Probe.Allocations", text)


@pytest.mark.also_on(8, 11, server_gc=0)
@pytest.mark.also_on(9, server_gc=1)
@pytest.mark.parametrize("server_gc", [0, 1])
def test_sampling_leaves_the_heap_and_the_programs_counts_alone(runtime, profile, server_gc):
    variables = verifying(runtime, server_gc, "200000")
    recording = profile("allocations", "random", 40, options=["--alloc", "--live"], env=variables)
    if major(runtime) < 10:
        # The server collector's own counts vary by a few hundred bytes from run to run.
        plain = output_of(dotnet(runtime), PROBE, "allocations", "random", 40, env=variables)
        assert json.loads(recording.output) == pytest.approx(json.loads(plain), abs=8192 * server_gc, rel=0)
    assert recording.report()["samples"] > 1000


@pytest.mark.also_on(8)
def test_exact_mode_is_exact(profile):
    recording = profile("allocations", "random", 40, options=["--alloc-exact"])
    stacks, report = recording.stacks(), recording.report()
    assert {name: bytes_of(stacks, name) for name in TYPES} == json.loads(recording.output)
    assert (report["method"], report["error"], report["lost"]) == ("exact", 0, 0)


@pytest.mark.also_on(11)
def test_exact_counts_and_type_names_on_several_threads(profile):
    report = profile("shapes", 200_000, options=["--alloc-exact"], env=environment(DOTNET_gcServer=1)).report()
    counts = {item["what"]: item["objects"] for item in report["sites"]
              if item["function"] == "Probe.Allocations.Shape" and item["objects"] > 10}
    assert counts == dict.fromkeys(["Probe.Point", "Probe.Crate<string>", "Probe.Crate<Dictionary<int, Parcel>>[]",
                                    "Probe.Parcel[][,]"], 600_000)


def test_lines_types_and_filters(profile):
    recording = profile("allocations", "periodic", 100, options=["--alloc", "--cpu"])
    assert recording.report()["metric"] == "cpu"
    detail = recording.report("--metric", "alloc", "--function", "Allocations.Small")["function"]
    (line,) = detail["lines"]
    assert Path(line["file"]).name == "Allocations.cs" and line["self"] == detail["self"] > 50e6
    callers = recording.report("--metric", "alloc", "--function", "[type] Probe.Parcel")["function"]["callers"]
    assert [caller["name"] for caller in callers] == ["Probe.Allocations.Small"]
    whole = recording.report("--metric", "alloc")
    middle = f"{whole['recording']['duration_seconds'] * 0.6:.3f}s"
    parts = [recording.report("--metric", "alloc", option, middle)["total"] for option in ("--to", "--from")]
    assert min(parts) > 0 and sum(parts) == whole["total"]


@pytest.mark.also_on(9)
def test_attach(runtime, out):
    with ready(dotnet(runtime), PROBE, "retention", "boxing", 0) as target:
        for _ in range(2):
            report = record(target.pid, out, "--alloc").report()
            (boxing,) = [item["message"] for item in report["findings"] if item["kind"] == "boxing"]
            assert "System.Int32 from Probe.Retention.Box (Retention.cs:" in boxing
        done = clrscope("record", target.pid, "--alloc-exact", "-o", out, status=2)
        assert "clrscope run --alloc-exact" in done.stderr
