"""Time and peak memory on clrscope's collector, beside the stock workstation one."""
import os
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from common import BUILD, CLRSCOPE, DOTNET, SCRATCH, WEB, Process, Words, interval, measured, run, table
from compiler import compile_command

ROUNDS = int(os.environ.get("ROUNDS", 7))
COLLECTED = BUILD / "dotnet/bin/Collected/release/Collected.dll"
Cost = tuple[float, int]


def launcher(mode: str) -> Words:
    return ["env", "DOTNET_gcServer=0"] if mode == "stock" else [CLRSCOPE, "gc-run", "--mode", mode, "--"]


def job(command: Words) -> Callable[[str], Cost]:
    return lambda mode: measured([*launcher(mode), *command])


def service(mode: str) -> Cost:
    """The seconds for 100,000 requests, after warming up."""
    with Process([*launcher(mode), DOTNET, WEB]) as server:
        url = f"{server.line()}/products/20"
        run(["wrk", "-t1", "-c16", "-d8s", url])
        start = time.monotonic()
        summary = run(["wrk", "-t1", "-c16", "-d4s", url])
        seconds = time.monotonic() - start
        children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
        status = Path(f"/proc/{children[0] if children else server.pid}/status").read_text()
    served = re.search(r"(\d+) requests in", summary)
    assert served and "Non-2xx" not in summary, summary
    return seconds * 100_000 / int(served[1]), int(status.split("VmHWM:")[1].split()[0]) * 1024


def compare(name: str, measure: Callable[[str], Cost], modes: list[str]) -> list[Words]:
    costs: dict[str, list[Cost]] = {mode: [] for mode in ["stock", *modes]}
    for number in range(ROUNDS):
        for mode in sorted(costs, reverse=number % 2 == 1):
            costs[mode].append(measure(mode))
    seconds, size = (statistics.median(cost[part] for cost in costs["stock"]) for part in (0, 1))
    return [[name, f"{seconds:.1f} s, {size / 1e6:.0f} MB", mode,
             *(interval([own[part] / stock[part] for own, stock in zip(costs[mode], costs["stock"])], "×")
               for part in (0, 1))] for mode in modes]


def main() -> None:
    folder = SCRATCH / "sources"
    folder.mkdir(exist_ok=True)
    workloads = [
        ("ASP.NET Core service", service, ["collect", "check"]),
        ("C# compiler", job(compile_command(DOTNET, folder, 40)), ["collect", "check", "none"]),
        ("Churn beside 500 MB", job([DOTNET, COLLECTED, "churn", 500, 10_000, 0]), ["collect"]),
        ("The same, 1 tree in 20 kept", job([DOTNET, COLLECTED, "churn", 500, 10_000, 20]), ["collect"])]
    rows = [row for name, measure, modes in workloads if os.environ.get("ONLY", "") in name
            for row in compare(name, measure, modes)]
    table("The collector", ["Program", "Stock", "Mode", "Time ÷ stock", "Peak memory ÷ stock"], rows)


main()
