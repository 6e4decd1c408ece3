"""Measures what a profiler adds to the CPU time of a process.

Two copies of the program share one CPU, so that both meet the same drift of the machine. One is
recorded, and then the other, so that what differs between the copies cancels too. The load and the
recorders run on the other CPUs.
"""
import contextlib
import json
import math
import os
import statistics
import time
from collections.abc import Callable

from common import DOTNET, PEER, SAME_EVENTS, Process, interval, ours, peer

ROUNDS = int(os.environ.get("ROUNDS", 11))
CPUS = sorted(os.sched_getaffinity(0))
ON_ONE_CPU = ["taskset", "-c", CPUS[-1]]
PINNED = [*ON_ONE_CPU, DOTNET]
os.sched_setaffinity(0, CPUS[:-1] or CPUS)

Profiler = Callable[[int], contextlib.AbstractContextManager[Process]]
# The CPU time that one process needs for a unit of work, as a multiple of what the other needs.
Measure = Callable[[Process, Process], float]

HEADS = ["Program", "Profiler", "Added to the target's CPU time", "Recorder's own CPU"]


def profiler(flags: str) -> Profiler:
    return lambda pid: ours(pid, *flags.split())


def same_events(pid: int) -> contextlib.AbstractContextManager[Process]:
    """dotnet-trace, with what it has that is nearest to --all."""
    return peer(pid, "--profile", "dotnet-sampled-thread-time", "--providers", SAME_EVENTS)


def with_peer(all_flags: list[str]) -> dict[str, Profiler]:
    return {**{f"clrscope {flags}": profiler(flags) for flags in all_flags}, "dotnet-trace": same_events}


def loops(one: Process, other: Process) -> float:
    return statistics.median([float(one.ask()) / float(other.ask()) for _ in range(25)][4:])


def requests(one: Process, other: Process) -> float:
    def counters() -> list[tuple[float, float]]:
        return [(json.loads(service.ask())[0], service.cpu_seconds()) for service in (one, other)]

    # At first all code is new to the profiler.
    time.sleep(2)
    ratios = []
    for _ in range(11):
        before = counters()
        time.sleep(0.25)
        first, second = ((end[1] - start[1]) / (end[0] - start[0]) for start, end in zip(before, counters()))
        ratios.append(first / second)
    return statistics.median(ratios)


def compare(program: str, copies: tuple[Process, Process], measure: Measure,
            profilers: dict[str, Profiler]) -> list[list[str]]:
    names = [name for name in profilers if PEER.exists() or not name.startswith("dotnet-trace")]
    costs: dict[str, list[float]] = {name: [] for name in names}
    recorders: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(ROUNDS):
        for name in names:
            product = 1.0
            for recorded, plain in (copies, copies[::-1]):
                with profilers[name](recorded.pid) as recorder:
                    before = recorder.cpu_seconds(), recorded.cpu_seconds()
                    product *= measure(recorded, plain)
                    recorders[name].append(
                        100 * (recorder.cpu_seconds() - before[0]) / (recorded.cpu_seconds() - before[1]))
            costs[name].append(100 * (math.sqrt(product) - 1))
    return [[program, name, interval(costs[name], "%", 1), interval(recorders[name], "%", 1)] for name in names]
