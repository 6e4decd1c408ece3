"""What recording memory adds to the CPU time of a process.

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

from common import CLRSCOPE, DOTNET, PEER, PROBE, RECORDING, WEB, Process, interval, load_on, ours, peer, table

ROUNDS = int(os.environ.get("ROUNDS", 11))
CPUS = sorted(os.sched_getaffinity(0))
PINNED = ["taskset", "-c", CPUS[-1], DOTNET]
os.sched_setaffinity(0, CPUS[:-1] or CPUS)

Profiler = Callable[[int], contextlib.AbstractContextManager[Process]]
# The CPU time that one process needs for a unit of work, as a multiple of what the other needs.
Measure = Callable[[Process, Process], float]

PROFILERS: dict[str, Profiler] = {
    "clrscope --alloc --live --gc": lambda pid: ours(pid, "--alloc", "--live", "--gc"),
    "clrscope --gc": lambda pid: ours(pid, "--gc"),
    "clrscope --nativemem": lambda pid: ours(pid, "--nativemem"),
    "dotnet-trace gc-verbose": lambda pid: peer(pid, "--profile", "gc-verbose"),
}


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


def compare(program: str, copies: tuple[Process, Process], measure: Measure, names: list[str]) -> list[list[str]]:
    names = [name for name in names if PEER.exists() or not name.startswith("dotnet-trace")]
    costs: dict[str, list[float]] = {name: [] for name in names}
    recorders: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(ROUNDS):
        for name in names:
            product = 1.0
            for recorded, plain in (copies, copies[::-1]):
                with PROFILERS[name](recorded.pid) as recorder:
                    before = recorder.cpu_seconds(), recorded.cpu_seconds()
                    product *= measure(recorded, plain)
                    recorders[name].append(
                        100 * (recorder.cpu_seconds() - before[0]) / (recorded.cpu_seconds() - before[1]))
            costs[name].append(100 * (math.sqrt(product) - 1))
    return [[program, name, interval(costs[name], "%", 1), interval(recorders[name], "%", 1)] for name in names]


def of_loop(size: int, megabytes: int) -> list[list[str]]:
    command = [*PINNED, PROBE, "loop", size, megabytes]
    program = f"Loop, {size} B objects"
    with Process(command) as one, Process(command) as other:
        assert one.line() == other.line() == "ready"
        loops(one, other)
        rows = compare(program, (one, other), loops, [name for name in PROFILERS if "nativemem" not in name])
        with Process([CLRSCOPE, "run", "--alloc-exact", "-o", RECORDING, "--", *command]) as exact:
            exact.line()
            ratios = [float(exact.ask()) / float(one.ask()) for _ in range(ROUNDS)]
            exact.popen.terminate()
            exact.popen.wait()
    return [*rows, [program, "clrscope --alloc-exact", interval(ratios, " times", 1), ""]]


def of_service() -> list[list[str]]:
    with Process([*PINNED, WEB]) as one, Process([*PINNED, WEB]) as other, load_on(one), load_on(other):
        time.sleep(30)
        before = json.loads(one.ask())[1], one.cpu_seconds()
        time.sleep(2)
        rate = (json.loads(one.ask())[1] - before[0]) / (one.cpu_seconds() - before[1])
        return compare(f"ASP.NET Core, {rate / 1e6:.0f} MB a CPU second", (one, other), requests,
                       [name for name in PROFILERS if name != "clrscope --gc"])


def main() -> None:
    table("Cost of recording memory", ["Program", "Profiler", "Added to the target's CPU time", "Recorder's own CPU"],
          [*of_service(), *of_loop(24, 50), *of_loop(1024, 200)])


main()
