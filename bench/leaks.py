"""Whether planted leaks come first and healthy programs get none, and the agent's memory over time."""
import os
import time

from common import DOTNET, PROBE, RECORDING, WEB, Process, ours, report, table

RUNS = int(os.environ.get("RUNS", 3))
SECONDS = 8
MEMORY_SECONDS = int(os.environ.get("MEMORY_SECONDS", 60))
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
    memory = []
    # The heap is capped and warm, so that what the service grows by is the agent's.
    capped = {**os.environ, "DOTNET_GCgen0size": "1000000", "DOTNET_gcServer": "0"}
    with Process([DOTNET, WEB], env=capped) as service:
        with Process(["wrk", "-t1", "-c16", "-d1h", f"{service.line()}/products/20"]):
            time.sleep(15)
            before = service.resident_mb()
            with ours(service.pid, *MEMORY) as recorder:
                for step in range(1, 4):
                    time.sleep(MEMORY_SECONDS / 3)
                    memory.append([f"{step * MEMORY_SECONDS // 3} s", f"{service.resident_mb() - before:.1f} MB",
                                   f"{recorder.resident_mb():.1f} MB", f"{RECORDING.stat().st_size / 2**20:.1f} MB"])
            rows.append(verdicts("ASP.NET Core service", service.pid))
    table(f"Leak findings, attached for {SECONDS} s",
          ["Program", "A leak is suspected", "The planted line is the first finding", "Background collections"], rows)
    table(f"Memory, on the service at {' '.join(MEMORY)}", ["After", "Added to the target", "Recorder", "File"], memory)


main()
