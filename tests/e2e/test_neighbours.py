"""Native libraries with small stacks, or with their own use for the sampling signal."""
import pytest
from harness import kinds_of, roughly


@pytest.mark.one_runtime
@pytest.mark.parametrize("size", [32 << 10, 256 << 10, 8 << 20])
@pytest.mark.parametrize("options", [["--cpu"], ["--wall", "--nativemem", "--rate", 2000]], ids=["cpu", "more"])
def test_a_thread_near_the_end_of_its_stack_is_left_out(profile, size, options):
    report = profile("smallstack", size, 1500, options=options).report("--metric", options[0][2:])
    assert "small-stacks" in kinds_of(report)


@pytest.mark.one_runtime
def test_a_thread_that_goes_there_later_is_sampled(profile):
    recording = profile("smallstack", 128 << 10, 1500, "later")
    assert recording.seconds("compute_with_little_stack") == roughly(0.4)
    assert "small-stacks" not in kinds_of(recording.report())


@pytest.mark.one_runtime
def test_a_thread_that_reads_all_signals_gets_none_of_ours(profile):
    assert profile("sigwait").output == "-1\n"


@pytest.mark.also_on(8, way="handle")
@pytest.mark.parametrize("way", ["handle", "ignore"])
def test_sampling_moves_from_a_signal_that_a_library_takes(profile, way):
    recording = profile("takesignal", way, options=["--rate", 2000])
    assert recording.output == "0\n"
    assert recording.seconds("Probe.Neighbours.After") == roughly(0.8)
    assert "signal-taken" in kinds_of(recording.report())
