"""What a snapshot costs a busy ASP.NET Core service that has a large heap."""
import contextlib
import json
import os
import re
import statistics
import time
from pathlib import Path

from common import CLRSCOPE, DOTNET, SCRATCH, WEB, Process, interval, load_on, run, table

FILE = SCRATCH / "service.clrheap"
ROUNDS = int(os.environ.get("ROUNDS", 9))


def number_in(path: str, label: str) -> float:
    """In megabytes. Zero once the process has gone."""
    with contextlib.suppress(OSError):
        if found := re.search(rf"{label}:\s+(\d+)", Path(path).read_text()):
            return int(found[1]) * 1024 / 1e6
    return 0


def copies_of(pid: int) -> list[str]:
    found = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            found += (task / "children").read_text().split()
    return found


def served(service: Process) -> tuple[int, float]:
    return json.loads(service.ask())[0], time.monotonic()


def rate_since(service: Process, start: tuple[int, float]) -> float:
    count, now = served(service)
    return (count - start[0]) / (now - start[1])


def memory_of_one(service: Process) -> tuple[float, float, float]:
    """What only the copy holds, how long it lives, and clrscope's own. Looking slows all three."""
    doubled = own = 0.0
    seen = []
    with Process([CLRSCOPE, "snapshot", service.pid, "-o", FILE]) as reader:
        while reader.popen.poll() is None:
            for child in copies_of(service.pid):
                seen.append(time.monotonic())
                doubled = max(doubled, number_in(f"/proc/{child}/smaps_rollup", "Private_Dirty")
                              + number_in(f"/proc/{child}/status", "VmPTE"))
            own = max(own, number_in(f"/proc/{reader.pid}/status", "VmHWM"))
            time.sleep(0.05)
    return doubled, seen[-1] - seen[0], own


def main() -> None:
    with Process([DOTNET, WEB, "--cached=2500000"]) as service, load_on(service):
        time.sleep(10)
        pauses, slowdowns, times = [], [], []
        for _ in range(ROUNDS):
            start = served(service)
            time.sleep(2)
            usual = rate_since(service, start)
            start = served(service)
            run([CLRSCOPE, "snapshot", service.pid, "-o", FILE])
            times.append(time.monotonic() - start[1])
            slowdowns.append(100 - 100 * rate_since(service, start) / usual)
            stats = json.loads(run([CLRSCOPE, "heap", "stats", FILE, "--json"]))
            pauses.append(1000 * stats["source"]["pause"])
            time.sleep(1)
        doubled, lifetime, own = map(statistics.median, zip(*(memory_of_one(service) for _ in range(3))))
        table(f"A busy service with {stats['objects'] / 1e6:.1f} M objects in {service.resident_mb():.0f} MB",
              ["Pause", "A snapshot takes", "Fewer requests meanwhile", "The copy lives", "It adds", "clrscope takes"],
              [[interval(pauses, " ms", 0), interval(times, " s", 1), interval(slowdowns, "%", 0), f"{lifetime:.1f} s",
                f"{doubled:.0f} MB", f"{own:.0f} MB"]])
    FILE.unlink()


main()
