"""What --all and top add to the CPU time of a service, and what a hooked call costs."""
import contextlib
import signal
import time
from collections.abc import Iterator

from common import CLRSCOPE, DOTNET, PROBE, WEB, Process, interval, load_on, ours, report, table
from twins import HEADS, PINNED, ROUNDS, Profiler, compare, requests, same_events


@contextlib.contextmanager
def top(pid: int) -> Iterator[Process]:
    with Process([CLRSCOPE, "top", pid, "--json", "--top", 1]) as viewer:
        viewer.line()
        yield viewer
        viewer.popen.send_signal(signal.SIGINT)
        viewer.popen.wait(20)


PROFILERS: dict[str, Profiler] = {
    "clrscope --all": lambda pid: ours(pid, "--all"),
    "clrscope top": top,
    "dotnet-trace, the same": same_events,
}


def of_service() -> None:
    with Process([*PINNED, WEB]) as one, Process([*PINNED, WEB]) as other, load_on(one), load_on(other):
        time.sleep(30)
        table("Cost of --all", HEADS, compare("ASP.NET Core", (one, other), requests, PROFILERS))


def of_hooks() -> None:
    added, shown, left = [], [], []
    with Process([DOTNET, PROBE, "hookloop", 20_000_000]) as loop:
        assert loop.line() == "ready"

        def nanoseconds() -> float:
            time.sleep(0.3)
            return min(float(loop.ask()) for _ in range(4))

        plain = min(nanoseconds() for _ in range(5))
        for _ in range(ROUNDS):
            with ours(loop.pid, "--calls", "Counted.Inlined"):
                added.append(nanoseconds() - plain)
            shown.append(report()["hooks"]["cost_seconds"] * 1e9)
            left.append(nanoseconds() - plain)
    table("Cost of a hooked call", ["Added, as the program sees it", "As the report shows it", "Left afterwards"],
          [[interval(values, " ns", 1) for values in (added, shown, left)]])


of_hooks()
of_service()
