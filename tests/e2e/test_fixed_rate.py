"""Loops that repeat in step with the kernel's tick."""
import json
import time

import pytest
from filtered import FILTERED
from harness import clrscope, kinds_of

COARSE_CLOCK = 6
pytestmark = [pytest.mark.alone, pytest.mark.one_runtime,
              pytest.mark.skipif(round(1 / time.clock_getres(COARSE_CLOCK)) != 250, reason="the tick is not 250 Hz")]


def worst_error(recording):
    """Of the three parts, as a share of their sum."""
    truth, functions = json.loads(recording.output), recording.functions()
    shown = {name: functions.get(name, {"total": 0})["total"] for name in truth}
    return max(abs(shown[name] / max(sum(shown.values()), 1) - truth[name] / sum(truth.values())) for name in truth)


@pytest.mark.parametrize("hertz", [pytest.param(50, marks=pytest.mark.slow), 250])
def test_the_default_samples_off_the_tick(profile, hertz):
    recording = profile("fixedrate", hertz, 3)
    report = recording.report()
    if "perf" not in report["processes"][0]["source"]:
        pytest.skip("perf events are not allowed here")
    # Four standard deviations of 450 samples. By ticks alone, one part has them all at 250 Hz.
    assert worst_error(recording) < 0.09 and report["share_error"] < 0.09
    assert "in-step-with-tick" not in kinds_of(report)


@pytest.mark.parametrize("hertz", [50, *(pytest.param(each, marks=pytest.mark.slow) for each in (125, 250))])
def test_without_perf_events_the_interval_covers_the_truth(profile, hertz):
    recording = profile("fixedrate", hertz, 3, prefix=FILTERED)
    report = recording.report()
    assert report["share_error"] >= max(0.2, worst_error(recording))
    assert {"in-step-with-tick", "unsampled-cpu"} & set(kinds_of(report))
    assert f"error is ±{100 * report['share_error']:.1f}" in " ".join(clrscope("report", recording.path).stdout.split())


@pytest.mark.slow
def test_without_perf_events_diff_takes_the_step_for_no_change(profile, tmp_path):
    old = profile("fixedrate", 50, 2, prefix=FILTERED).path.rename(tmp_path / "old")
    new = profile("fixedrate", 50, 2, prefix=FILTERED).path
    compared = json.loads(clrscope("diff", old, new, "--json").stdout)
    assert compared["total"]["error"] > 0.2 * compared["total"]["old"]


@pytest.mark.alone
def test_without_perf_events_steady_work_keeps_a_narrow_interval(profile):
    report = profile("shares", "loops", 2, prefix=FILTERED).report()
    assert report["findings"] == [] and report["share_error"] < 0.06
