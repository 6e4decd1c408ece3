"""A perf event slows each context switch, even while it is disabled, so threads that switch much have none."""
import time

import pytest
from harness import PROBE, Recording, ask, finish, leftovers, ready, record, recording_of, roughly, wait_until

THREADS = 12
OTHER_THREADS = 5  # at most


@pytest.mark.alone
def test_threads_have_perf_events_only_while_they_seldom_switch(newest, out):
    # On one CPU, no thread waits for another CPU to wake up.
    with ready("taskset", "-c", "0", newest, PROBE, "switching", THREADS) as target:
        if "perf" not in record(target.pid, out, seconds=0.1).report()["processes"][0]["source"]:
            pytest.skip("perf events are not allowed here")

        def events():
            return leftovers(target.pid)["perf"]

        with recording_of(target.pid, out):
            end = time.monotonic() + 0.5
            while time.monotonic() < end:
                assert events() <= OTHER_THREADS
            ask(target)
            wait_until(lambda: events() >= THREADS)
            ask(target)
            wait_until(lambda: events() <= OTHER_THREADS)
        assert finish(target)[0] == 0
    report = Recording(out).report()
    counters = report["recording"]
    assert report["total"] / 1e9 == roughly(counters["kernel_cpu_seconds"] - counters["agent_cpu_seconds"])
