"""The time and the memory to report a large .nettrace file, beside dotnet-trace."""
import os
import time

from common import CLRSCOPE, DOTNET, PEER, TRACE, WEB, Process, Words, interval, load_on, measured, peer, run, table

SIZE = int(os.environ.get("MEGABYTES", 500)) * 10**6
ROUNDS = int(os.environ.get("ROUNDS", 3))
PROVIDERS = ("Microsoft-DotNETCore-SampleProfiler,Microsoft-Windows-DotNETRuntime:0x4c14fccbd:5,"
             "System.Threading.Tasks.TplEventSource,Microsoft.AspNetCore.Hosting,Microsoft-AspNetCore-Server-Kestrel")


def collect() -> None:
    TRACE.unlink(missing_ok=True)
    with Process([DOTNET, WEB]) as service, load_on(service), peer(service.pid, "--providers", PROVIDERS):
        while not TRACE.exists() or TRACE.stat().st_size < SIZE:
            time.sleep(0.1)
    os.sync()


def compare() -> None:
    commands: dict[str, Words] = {"clrscope report": [CLRSCOPE, "report", TRACE],
                                  "dotnet-trace report topN": [PEER, "report", TRACE, "topN"]}
    results: dict[str, list[tuple[float, int]]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            results[name].append(measured(command))
    ours, theirs = results.values()
    rows = [[name, interval([seconds for seconds, _ in own], " s"), interval([size / 1e6 for _, size in own], " MB", 0)]
            for name, own in results.items()]
    ratios = [[other[at] / own[at] for own, other in zip(ours, theirs)] for at in (0, 1)]
    rows.append(["dotnet-trace ÷ clrscope", *(interval(each, "×", 0) for each in ratios)])
    counts = run([CLRSCOPE, "events", TRACE, "--count"]).splitlines()
    events = sum(int(line.split()[0].replace(",", "")) for line in counts)
    table(f"A trace of {TRACE.stat().st_size / 1e6:.0f} MB with {events:,} events", ["", "Time", "Memory"], rows)


if PEER.exists():
    collect()
    compare()
    TRACE.unlink()
else:
    print("import_speed is skipped: dotnet-trace is not installed.")
