"""Whether planted leaks come first and healthy programs get none, and the agent's memory over time."""
import os
import time

from common import DOTNET, PROBE, WEB, Process, load_on, memory_table, ours, report, table

RUNS = int(os.environ.get("RUNS", 3))
SECONDS = 6
MEMORY = ["--alloc", "--live", "--gc", "--nativemem"]
PLANTED = {"leak": "Probe.Retention.Leak ", "native-leak": "Probe.Retention.LeakNative ",
           "library-leak": "Probe.Retention.LeakInLibrary "}


def verdicts(name: str, pid: int) -> list[object]:
    first = suspected = background = 0
    for _ in range(RUNS):
        with ours(pid, *MEMORY):
            time.sleep(SECONDS)
        found = report("--metric", "gc")
        leaks = [finding for finding in found["findings"] if "leak" in finding["kind"]]
        suspected += bool(leaks)
        first += bool(leaks) and leaks[0] == found["findings"][0] and PLANTED.get(name, "\0") in leaks[0]["message"]
        background += sum(item["kind"] == "background" for item in found["collections"])
    return [name, f"{suspected} of {RUNS}", f"{first} of {RUNS}" if name in PLANTED else "", background]


def main() -> None:
    rows = []
    for name in [*PLANTED, "queue", "mid-life", "large", "pinning"]:
        with Process([DOTNET, PROBE, "retention", name, 0]) as target:
            target.line()
            rows.append(verdicts(name, target.pid))
    with Process([DOTNET, WEB]) as service, load_on(service):
        rows.append(verdicts("ASP.NET Core service", service.pid))
    table(f"Leak findings, attached for {SECONDS} s",
          ["Program", "A leak is suspected", "The planted line is the first finding", "Background collections"], rows)
    memory_table(*MEMORY)


main()
