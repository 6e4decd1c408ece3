"""A loop with one long message for each cause of a stall."""
import pytest
from harness import clrscope, kinds_of, weight_of

pytestmark = pytest.mark.alone
CAUSES = ["cpu", "lock", "io", "sleep", "gc", "jit"]


@pytest.mark.smoke
def test_each_stall_has_its_length_cause_and_stacks(planted):
    recording, truth = planted("stalls", "--stalls", "u?")
    report = recording.report()
    assert [stall["cause"] for stall in report["stalls"]] == CAUSES
    # One that begins while the agent gets no CPU is short by that time.
    errors = sorted(abs(stall["duration_seconds"] / truth[stall["cause"]] - 1) for stall in report["stalls"])
    assert errors[-2] < 0.05 and errors[-1] < 0.2, (report["stalls"], truth)
    assert kinds_of(report)[0] == "stalls"
    (watched,) = report["watched"]
    assert (watched["name"], watched["stalls"], watched["wait"]["function"]) == ("ui", 6, "Probe.EventLoop.Loop")
    assert watched["responsiveness"] == pytest.approx(1 - sum(truth[cause] for cause in CAUSES) / watched["seconds"],
                                                      abs=0.02)
    assert watched["mean_delay_seconds"] == pytest.approx(
        sum(truth[cause] ** 2 for cause in CAUSES) / 2 / watched["seconds"], rel=0.1)

    for number, handler in [(1, "Computes"), (2, "Locks"), (3, "Reads")]:
        stacks = recording.stacks("--stall", number)
        assert weight_of(stacks, f"Probe.EventLoop.{handler}") > 0.9 * sum(weight for _, weight in stacks)
    assert recording.report("--stall-threshold", "10s")["stalls"] == []
    assert len(recording.report("--idle", "BlockingCollection*.TryTake*")["stalls"]) == 6
    assert "there is no stall 7" in clrscope("report", recording.path, "--stall", 7, status=1).stderr


@pytest.mark.one_runtime
def test_a_pattern_that_matches_no_thread(profile):
    assert "no-watched-thread" in kinds_of(profile("empty", options=["--stalls", "nobody"]).report())
