"""What recording adds to the CPU time of fixed work.

The machine's speed drifts by more than the effects, so each short stretch of profiled work is set
against unprofiled stretches just before and after it, in the same process.
"""
import contextlib
import json
import os
import statistics
from collections.abc import Callable, Iterator

from common import DOTNET, PEER, PROBE, Process, interval, ours, peer, table

ROUNDS = int(os.environ.get("ROUNDS", 15))
WORK = 400  # about half a second

Profiler = Callable[[Process], contextlib.AbstractContextManager[Process | None]]


@contextlib.contextmanager
def empty_handler(target: Process) -> Iterator[None]:
    """The same signals from the same kind of perf event, into a handler that only returns."""
    assert target.ask("signals 1000") == "ok"
    yield None
    assert target.ask("signals 0") == "ok"


def work(target: Process) -> float:
    return float(json.loads(target.ask())[1])


def measure(sleepers: int, profilers: dict[str, Profiler]) -> dict[str, tuple[list[float], list[float]]]:
    """For each profiler, in percent of the work: what it added to the target, and what it used itself."""
    results: dict[str, tuple[list[float], list[float]]] = {name: ([], []) for name in profilers}
    with Process([DOTNET, PROBE, "fixed", sleepers, WORK]) as target:
        target.line()
        work(target)
        before = work(target)
        for _ in range(ROUNDS):
            for name, start in profilers.items():
                with start(target) as profiler:
                    # Threads count as long idle after a second.
                    for _ in range(3 if "wall" in name else 1):
                        work(target)
                    own = profiler.cpu_seconds() if profiler else 0
                    profiled = work(target)
                    own = profiler.cpu_seconds() - own if profiler else 0
                after = work(target)
                plain = (before + after) / 2
                results[name][0].append(100 * (profiled / plain - 1))
                results[name][1].append(100 * own / plain)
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
    for sleepers, profilers in ((0, alone), (200, crowded)):
        for name, (added, own) in measure(sleepers, profilers).items():
            rows.append([name, sleepers, interval(added, "%"), f"{statistics.median(added):.2f}%", interval(own, "%")])
    table("Overhead", ["Profiler", "Idle threads", "Added to the target's CPU", "Median", "Recorder's own CPU"], rows)


main()
