"""What only a running process on Windows needs. on_windows.py runs these."""
import random
import subprocess
import time

import pytest
from dumps import place_of
from harness import (CLRSCOPE, PROBE, clrscope, dotnet, finish, ready, record, roughly, sees_spinning, started,
                     weight_of)
from heaps import HELD, Heap
from heaps import planted as with_heap
from test_dump_capture import run_with
from test_windows_dumps import assert_counts_are_clrmds

pytestmark = pytest.mark.windows


def test_a_running_process_and_its_dump_have_the_heap_of_clrmd(runtime, tmp_path):
    with with_heap(runtime, "store", "roots", "garbage") as target:
        assert Heap(target.pid).held() == HELD
        clrscope("dump", "capture", target.pid, "-o", tmp_path / "app.dmp")
        assert finish(target)[0] == 0
    heap = Heap(tmp_path / "app.dmp", "--runtime", dotnet(runtime).parent)
    assert_counts_are_clrmds(heap.json("stats"), heap.target)


def test_100_attaches_with_clrscope_killed_at_random_moments(runtime, out):
    chance = random.Random(1)
    commands = [["record", "--rate", 1000, "-o", out], ["record", "--all", "-o", out], ["dump", "threads"]]
    with ready(dotnet(runtime), PROBE, "serve") as target:
        for number in range(100):
            with started(CLRSCOPE, *commands[number % 3], target.pid, stdout=subprocess.DEVNULL,
                         stderr=subprocess.DEVNULL):
                time.sleep(chance.uniform(0.05, 0.7))
            assert target.poll() is None
        assert sees_spinning(record(target.pid, out))
        assert finish(target) == (0, "done\n")


def test_a_frozen_message_loop_is_explained(planted):
    recording, truth = planted("messages", "--stalls", "window")
    [stall] = recording.report()["stalls"]
    assert (stall["cause"], stall["duration_seconds"]) == ("sleep", roughly(truth["frozen"]))
    assert weight_of(recording.stacks("--stall", 1), "Probe.MessageLoop.Freezes") / 1e9 == roughly(truth["frozen"])


@pytest.mark.parametrize("plant, words", [("unhandled", "was not handled: Bank.OverdraftException"),
                                          ("managed", f"in Bank.Crashes.Touch {place_of('Crashes.cs', 'write')}.")])
def test_the_runtimes_own_dump_of_a_crash_is_explained(runtime, plant, words, tmp_path):
    """It has no record of an exception."""
    text, kinds = run_with(runtime, tmp_path, ["crash"], f"crash={plant}", status=set(range(1, 125)))
    assert kinds == ["crash"] and words in text
