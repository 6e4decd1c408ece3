"""Hooks must not overflow a stack that fitted without them."""
import pytest
from harness import PROBE, Recording, ask, clrscope, dotnet, finish, kinds_of, ready, recording_of

RESULTS = {"tail": 1_000_000, "mutual": 7, "deep": 400_000, "tiered": 1_000_000, "inliner": 200_001, "shallow": 100}


def hooked(runtime, out, patterns, *recursions):
    with ready(dotnet(runtime), PROBE, "recursion") as target:
        with recording_of(target.pid, out, *(f"--calls=Recursion.{pattern}" for pattern in patterns)):
            for name in recursions:
                assert ask(target, name) == f"{RESULTS[name]}\n", name
        for name in RESULTS:
            assert ask(target, name) == f"{RESULTS[name]}\n", name
        assert finish(target)[0] == 0
    report = Recording(out).report()
    return report, {item["name"].removeprefix("Probe.Recursion."): item for item in report["methods"]}


@pytest.mark.also_on(8, 9, 11)
def test_tail_calls_stay_tail_calls_and_are_counted(runtime, out):
    report, methods = hooked(runtime, out, ["Tail", "P?ng", "Tiered"], "tail", "mutual", "tiered")
    assert {name: item["calls"] for name, item in methods.items()} == {
        "Tail": 1_000_001, "Ping": 500_001, "Pong": 500_000, "Tiered": 1_000_001}
    assert "stopped-hooks" not in kinds_of(report)


@pytest.mark.also_on(8, 9, 11)
def test_a_deep_recursion_loses_its_hook_and_others_keep_theirs(runtime, out):
    report, methods = hooked(runtime, out, ["Deep", "Leaf"], "shallow", "deep", "deep", "shallow")
    assert {name: item["stopped_early"] for name, item in methods.items()} == {"Deep": True, "Leaf": False}
    assert methods["Leaf"]["calls"] == 4 and 101 < methods["Deep"]["calls"] < 400_000
    (message,) = [item["message"] for item in report["findings"] if item["kind"] == "stopped-hooks"]
    assert "Probe.Recursion.Deep" in message
    assert "[hook taken out early]" in clrscope("report", out).stdout


@pytest.mark.also_on(8, 9, 11)
def test_a_method_that_was_hooked_from_the_start_goes_on_optimised(profile):
    options = ["--calls=Recursion.Outer", "--calls=Recursion.Deep"]
    recording = profile("recursion", options=options, input="twice\n")
    assert recording.output == "ready\n800002\n"
    assert "stopped-hooks" in kinds_of(recording.report())


@pytest.mark.also_on(8, 9, 11, recursions=["inliner"])
@pytest.mark.parametrize("recursions", [["inliner"], []], ids=["during", "after"])
def test_a_method_that_had_the_hooked_one_inlined_stays_optimised(runtime, out, recursions):
    _, methods = hooked(runtime, out, ["Inlined"], *recursions)
    assert [item["calls"] for item in methods.values()] == [1] * len(recursions)
