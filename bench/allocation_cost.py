"""What recording memory adds to the CPU time of a process.

ONLY chooses among service, small, large and flood.
"""
import contextlib
import json
import os
import time
from collections.abc import Iterator

from common import CLRSCOPE, PROBE, RECORDING, WEB, Process, interval, load_on, ours, peer, table
from twins import HEADS, PINNED, ROUNDS, Profiler, compare, loops, requests

PROFILERS: dict[str, Profiler] = {
    "clrscope --alloc --live --gc": lambda pid: ours(pid, "--alloc", "--live", "--gc"),
    "clrscope --gc": lambda pid: ours(pid, "--gc"),
    "clrscope --nativemem": lambda pid: ours(pid, "--nativemem"),
    "dotnet-trace gc-verbose": lambda pid: peer(pid, "--profile", "gc-verbose"),
}


def without(name: str) -> dict[str, Profiler]:
    return {key: profiler for key, profiler in PROFILERS.items() if key != name}


def loop_command(size: int, megabytes: int) -> list[object]:
    return [*PINNED, PROBE, "loop", size, megabytes]


@contextlib.contextmanager
def warm_loops(size: int, megabytes: int) -> Iterator[tuple[Process, Process]]:
    with Process(loop_command(size, megabytes)) as one, Process(loop_command(size, megabytes)) as other:
        assert one.line() == other.line() == "ready"
        loops(one, other)
        yield one, other


def of_loop(size: int, megabytes: int) -> list[list[str]]:
    program = f"Loop, {size} B objects"
    with warm_loops(size, megabytes) as (one, other):
        rows = compare(program, (one, other), loops, without("clrscope --nativemem"))
        command = loop_command(size, megabytes)
        with Process([CLRSCOPE, "run", "--alloc-exact", "-o", RECORDING, "--", *command]) as exact:
            exact.line()
            ratios = [float(exact.ask()) / float(one.ask()) for _ in range(ROUNDS)]
            exact.popen.terminate()
            exact.popen.wait()
    return [*rows, [program, "clrscope --alloc-exact", interval(ratios, " times", 1), ""]]


def of_flood() -> list[list[str]]:
    """Once samples are left out to keep to the budget."""
    def later_loops(recorded: Process, plain: Process) -> float:
        for _ in range(250):
            recorded.ask()
        return loops(recorded, plain)

    name = "clrscope --alloc --live --gc"
    with warm_loops(1024, 200) as copies:
        return compare("Loop, 1024 B objects, after 50 GB", copies, later_loops, {name: PROFILERS[name]})


def of_service() -> list[list[str]]:
    with Process([*PINNED, WEB]) as one, Process([*PINNED, WEB]) as other, load_on(one), load_on(other):
        time.sleep(30)
        before = json.loads(one.ask())[1], one.cpu_seconds()
        time.sleep(2)
        rate = (json.loads(one.ask())[1] - before[0]) / (one.cpu_seconds() - before[1])
        return compare(f"ASP.NET Core, {rate / 1e6:.0f} MB a CPU second", (one, other), requests,
                       without("clrscope --gc"))


def main() -> None:
    programs = {"service": of_service, "small": lambda: of_loop(24, 50), "large": lambda: of_loop(1024, 200),
                "flood": of_flood}
    table("Cost of recording memory", HEADS,
          [row for name, rows in programs.items() if name in os.environ.get("ONLY", name) for row in rows()])


main()
