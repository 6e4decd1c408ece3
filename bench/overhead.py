"""What recording adds to the CPU time of fixed work, measured in two ways.

End to end, each short stretch of profiled work is set against unprofiled stretches just before and
after it. The machine's speed drifts by more than 1%, so that shows only large costs. The direct cost
does not depend on speed: it is the time for which the working thread saw itself interrupted, plus
the CPU time of all other threads of the process. It leaves out effects on caches.
"""
import contextlib
import json
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from common import DOTNET, PEER, PROBE, Process, Words, interval, ours, peer, table
from filtered import FILTERED

ROUNDS = int(os.environ.get("ROUNDS", 21))
WORK = 1_500_000  # about a third of a second

Profiler = Callable[[Process], contextlib.AbstractContextManager[Process | None]]


@contextlib.contextmanager
def empty_handler(target: Process) -> Iterator[None]:
    """The same signals from the same kind of perf event, into a handler that only returns."""
    assert target.ask("signals 1000") == "ok"
    yield None
    assert target.ask("signals 0") == "ok"


class Work(NamedTuple):
    cpu: float
    direct_cost: float  # as a part of the CPU time


class Cost(NamedTuple):
    """In percent of the work."""
    end_to_end: float
    direct: float
    recorder: float


def work(target: Process) -> Work:
    cpu, interrupted, other_threads = json.loads(target.ask())
    return Work(cpu, (interrupted + other_threads) / (cpu - interrupted - other_threads))


def measure(sleepers: int, profilers: dict[str, Profiler], prefix: Words) -> dict[str, list[Cost]]:
    results: dict[str, list[Cost]] = {name: [] for name in profilers}
    with Process([*prefix, DOTNET, PROBE, "fixed", sleepers, WORK]) as target:
        target.line()
        work(target)
        before = work(target)
        for _ in range(ROUNDS):
            for name, start in profilers.items():
                with start(target) as profiler:
                    # For --wall, threads count as long idle after a second.
                    for _ in range(4 if "wall" in name else 1):
                        work(target)
                    own = profiler.cpu_seconds() if profiler else 0
                    profiled = work(target)
                    own = profiler.cpu_seconds() - own if profiler else 0
                after = work(target)
                plain = Work(*((one + other) / 2 for one, other in zip(before, after)))
                results[name].append(Cost(100 * (profiled.cpu / plain.cpu - 1),
                                          100 * (profiled.direct_cost - plain.direct_cost), 100 * own / plain.cpu))
                before = after
    return results


def main() -> None:
    alone: dict[str, Profiler] = {
        "clrscope": lambda target: ours(target.pid),
        "clrscope --rate 1000": lambda target: ours(target.pid, "--rate", 1000),
        "empty handler at 1 kHz": empty_handler,
    }
    crowded: dict[str, Profiler] = {
        "clrscope": lambda target: ours(target.pid),
        "clrscope --wall": lambda target: ours(target.pid, "--wall"),
    }
    if PEER.exists():
        crowded["dotnet-trace"] = lambda target: peer(target.pid)
    rows = []
    by_ticks: dict[str, Profiler] = {"clrscope without perf events": lambda target: ours(target.pid)}
    for sleepers, profilers in ((0, alone), (0, by_ticks), (200, crowded)):
        for name, costs in measure(sleepers, profilers, FILTERED if profilers is by_ticks else []).items():
            rows.append([name, sleepers, *(interval(column, "%") for column in zip(*costs))])
    table("Overhead", ["Profiler", "Idle threads", "End to end", "Direct cost", "Recorder's own CPU"], rows)


main()
