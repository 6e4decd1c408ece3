"""Planted waits, exceptions, stalls and calls, against what the program measured itself."""
import json
import os
from collections.abc import Callable
from typing import Any

from common import BUILD, PROBE, Process, ours, report, table

Truth = dict[str, float]
Check = Callable[[Truth], str]
CAUSES = ["cpu", "lock", "io", "sleep", "gc", "jit"]


def off(found: float, truth: float) -> str:
    return f"{100 * (found / truth - 1):+.1f}%"


def worst(pairs: list[tuple[float, float]]) -> str:
    return off(*max(pairs, key=lambda pair: abs(pair[0] / pair[1] - 1)))


def sites(*kinds: str) -> list[Any]:
    return [site for site in report("--metric", "locks")["sites"]
            if site["kind"] in kinds and site["function"].startswith("Probe.Contended")]


def of_lock(truth: Truth) -> str:
    found = sites("monitor", "lock")
    count = f"{sum(site['count'] for site in found)} of {truth['count']}, " if "count" in truth else ""
    return count + off(sum(site["total"] for site in found) / 1e9, truth["waited"])


def of_handles(truth: Truth) -> str:
    return worst([(site["total"] / 1e9, truth[site["function"]]) for site in sites("handle", "task", "semaphore")])


def of_pool(truth: Truth) -> str:
    last = report("--metric", "locks")["thread_pools"][0]["timeline"][-1]
    return f"{last['threads']} of {truth['threads']} threads, {last['queued']} of {truth['queued']} queued"


def of_stalls(truth: Truth) -> str:
    stalls = report("--metric", "stalls")["stalls"]
    right = sum(stall["cause"] == cause for stall, cause in zip(stalls, CAUSES))
    return (f"{len(stalls)} of 6, {right} causes, "
            + worst([(stall["duration_seconds"], truth[cause]) for stall, cause in zip(stalls, CAUSES)]))


def of_calls(truth: Truth) -> str:
    methods = {item["name"].split(".")[-1]: item for item in report("--metric", "calls")["methods"]}
    return f"{methods['Fibonacci']['calls']} of {3 * 21891}, {off(methods['Outer']['total_seconds'], truth['Outer'])}"


CASES: list[tuple[str, list[str], Check]] = [
    ("monitor", [], of_lock), ("lock", [], of_lock), ("crowd", [], of_lock), ("handles", [], of_handles),
    ("deadlock", [], lambda _: ""), ("starvation", [], of_pool),
    ("storm", [], lambda truth: f"{report('--metric', 'exceptions')['total']} of {truth['count']}"),
    ("stalls", ["--stalls", "ui"], of_stalls), ("calls", ["--calls", "Counted.*"], of_calls),
    ("healthy", [], lambda _: ""),
]


def cell(runtime: str, kind: str, options: list[str], check: Check) -> str:
    if kind == "lock" and runtime.startswith("8."):
        return "no such type"
    with Process([BUILD / "runtimes" / runtime / "dotnet", PROBE, "planted", kind]) as target:
        assert target.line() == "ready"
        with ours(target.pid, "--all", *options):
            truth = json.loads(target.ask())
    first = next((f"`{item['kind']}`" for item in report()["findings"] if item["about"] == "program"), "no finding")
    return "; ".join(filter(None, [check(truth), first]))


RUNTIMES = os.environ["LATE_RUNTIMES"].split()
table("Planted cases", ["Case", *RUNTIMES],
      [[case[0], *(cell(runtime, *case) for runtime in RUNTIMES)] for case in CASES])
