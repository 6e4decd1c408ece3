"""A loop with one long message for each cause of a stall."""
import pytest
from harness import clrscope, kinds_of, roughly, weight_of

CAUSES = ["cpu", "lock", "io", "sleep", "gc", "jit"]


@pytest.mark.alone
def test_each_stall_has_its_length_cause_and_stacks(planted):
    recording, truth = planted("stalls", "--stalls", "u?")
    report = recording.report()
    assert [stall["cause"] for stall in report["stalls"]] == CAUSES
    assert [stall["duration_seconds"] for stall in report["stalls"]] == roughly([truth[cause] for cause in CAUSES])
    assert kinds_of(report)[0] == "stalls"
    (watched,) = report["watched"]
    assert (watched["name"], watched["stalls"], watched["wait"]["function"]) == ("ui", 6, "Probe.EventLoop.Loop")
    lengths = [stall["duration_seconds"] for stall in report["stalls"]]
    assert watched["responsiveness"] == pytest.approx(1 - sum(lengths) / watched["seconds"], abs=0.02)
    assert watched["mean_delay_seconds"] == pytest.approx(sum(each ** 2 for each in lengths) / 2 / watched["seconds"],
                                                          rel=0.1)

    for number, handler in [(1, "Computes"), (2, "Locks"), (3, "Reads")]:
        stacks = recording.stacks("--stall", number)
        assert weight_of(stacks, f"Probe.EventLoop.{handler}") > 0.9 * sum(weight for _, weight in stacks)
    assert recording.report("--stall-threshold", "10s")["stalls"] == []
    assert len(recording.report("--idle", "BlockingCollection*.TryTake*")["stalls"]) == 6
    assert "there is no stall 7" in clrscope("report", recording.path, "--stall", 7, status=1).stderr


@pytest.mark.one_runtime
def test_a_pattern_that_matches_no_thread(profile):
    assert "no-watched-thread" in kinds_of(profile("empty", options=["--stalls", "nobody"]).report())
