"""Time in the runtime, in the JIT and in stubs says what it is for, without symbols."""
from collections import Counter

import pytest
from harness import clrscope, environment, major, weight_of

MEASURED = "Probe.Purposes.Measured"
# Nothing is compiled again while it is measured.
STEADY = environment(DOTNET_TieredCompilation=0)
FAST = ("--rate", 1000)


def purposes_of(stacks):
    """The weight under each innermost purpose, and that of nameless frames without one."""
    weights = Counter()
    for frames, weight in stacks:
        managed = max(at for at, frame in enumerate(frames) if "." in frame and not frame.endswith("!?"))
        marks = [frame for frame in frames[managed:] if frame.startswith(("[runtime] ", "[gc]", "[jit] "))]
        if marks or frames[-1].endswith("!?"):
            weights[marks[-1] if marks else "nameless"] += weight
    return weights


def measured(recording):
    return [(frames, weight) for frames, weight in recording.stacks() if MEASURED in frames]


@pytest.mark.also_on(8)
@pytest.mark.parametrize("kind, purpose, beside", [
    ("allocation", "allocation", ["write barrier"]),
    # IsDefined looks the attribute's type up in a HashSet.
    ("reflection", "reflection", ["allocation", "interop", "write barrier", "generic lookup", "static field access",
                                  "equality and hash code"]),
    ("throwing", "exception dispatch", ["allocation", "interop"]),
    ("copy", "memory copy", ["interop"]),
    ("types", "type loading", ["reflection", "allocation"]),
])
def test_a_program_that_does_one_thing(profile, kind, purpose, beside):
    weights = purposes_of(measured(profile("purposes", kind, 0.6, options=FAST, env=STEADY)))
    del weights["[gc]"]
    right = weights[f"[runtime] {purpose}"]
    assert weights.most_common(1)[0][1] == right > 0, weights
    assert right + sum(weights[f"[runtime] {each}"] for each in beside) > 0.95 * weights.total(), weights


@pytest.mark.also_on(8)
@pytest.mark.parametrize("kind, purpose, last", [("locks", "lock", 10), ("cast", "cast", 8)])
def test_helpers_that_later_runtimes_have_in_managed_code(profile, runtime, kind, purpose, last):
    stacks = measured(profile("purposes", kind, 0.6, options=FAST, env=STEADY))
    weights, total = purposes_of(stacks), sum(weight for _, weight in stacks)
    assert weights["nameless"] + weights["[runtime] other"] < 0.03 * total
    if major(runtime) <= last:
        assert weights[f"[runtime] {purpose}"] > max(0.95 * weights.total(), 0.1 * total), weights


@pytest.mark.also_on(8)
@pytest.mark.parametrize("kind, caller, stub", [("dispatch", "Dispatch", "interface dispatch"),
                                                ("stores", "Store", "write barrier")])
def test_a_stub_says_its_kind(profile, kind, caller, stub):
    stacks = profile("purposes", kind, 0.6, options=FAST, env=STEADY).stacks()
    kinds = Counter()
    for frames, weight in stacks:
        if frames[-1].startswith("[stub]") and frames[-2] == f"Probe.Purposes.{caller}":
            kinds[frames[-1]] += weight
    assert kinds[f"[stub] {stub}"] > 0.8 * kinds.total() > 0, kinds


@pytest.mark.also_on(11)
@pytest.mark.parametrize("settings, tier", [
    ({"DOTNET_TieredCompilation": 0}, "optimised"),
    ({"DOTNET_JITMinOpts": 1, "DOTNET_TieredCompilation": 0}, "unoptimised"),
    # It stays in its first tier, which has probes since the method has a loop.
    ({"DOTNET_TC_CallCounting": 0, "DOTNET_TC_BackgroundWorkerTimeoutMs": 0, "DOTNET_TC_CallCountThreshold": "FFFF",
      "DOTNET_TC_CallCountingDelayMs": "FFFFF", "DOTNET_OSR_HitLimit": "FFFFFFF"}, "instrumented"),
])
def test_a_sample_knows_its_tier(profile, settings, tier):
    report = profile("purposes", "spin", 0.5, options=FAST, env=environment(**settings)).report()
    assert report["code_tiers"][tier] > 0.9 * sum(report["code_tiers"].values())
    probes = sum(each["total"] for each in report["functions"] if each["name"] == "[runtime] profile probe")
    assert (probes > 0.1 * report["total"]) == (tier == "instrumented")


def test_generated_code_is_one_row_and_no_start_up(profile):
    recording = profile("purposes", "regex", 1.5, options=[*FAST, "--cpu", "--callbacks"])
    report = recording.report()
    assert report["functions"][0]["name"] == "[jit] [dynamic] Regex*"
    finding, share = [each for each in report["findings"] if each["about"] == "program"]
    assert share["kind"] == "jit-heavy" and "no warm-up" in share["message"]
    assert finding["kind"] == "repeated-compilation" and "Purposes.CompileRegex (Purposes.cs:" in finding["message"]
    assert "Start-up and warm-up" not in clrscope("report", recording.path).stdout
    compiled = recording.report("--metric", "jit")["methods"]
    assert [each["name"] for each in compiled if each["name"].startswith("[dynamic] Regex")] == ["[dynamic] Regex*"]


@pytest.mark.also_on(11)
def test_the_jit_s_time_stands_under_the_method_that_the_runtime_reports(profile):
    recording = profile("names", options=["--rate", 2000, "--cpu", "--callbacks"], env=environment(DOTNET_ReadyToRun=0))
    compiled = {each["name"] for each in recording.report("--metric", "jit")["methods"]}
    sampled = {name.removeprefix("[jit] "): each["total"] for name, each in recording.functions().items()
               if name.startswith("[jit] ")}
    unknown = sampled.pop("unknown method", 0)
    assert len(sampled) > 50 and set(sampled) <= compiled and sum(sampled.values()) > unknown


def test_overloads_are_separate_functions(shared_profile):
    recording = shared_profile("purposes", "overloads", 1.5, options=FAST)
    name = "Probe.Overloads.Add"
    totals = {each.removeprefix(name): row["total"] for each, row in recording.functions().items()
              if each.startswith(name)}
    assert sorted(totals, key=totals.get) == ["(int)", "(string, List<int?>)", "(long)"]
    for asked in ("(int)", "(string,List<int?>)"):
        one = recording.report("--function", f"Overloads.Add{asked}")["function"]
        assert one["total"] == totals[asked.replace(",", ", ")]
    assert recording.report("--function", "Overloads.Add")["function"]["total"] == sum(totals.values())
    assert weight_of(recording.stacks(), name) == sum(totals.values())
