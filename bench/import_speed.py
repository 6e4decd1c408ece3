"""The time and the memory to report a large .nettrace file, beside dotnet-trace."""
import os
import time

from common import (CLRSCOPE, DOTNET, PEER, TRACE, WEB, Process, Words, ended, interval, load_on, measured, peer, run,
                    table)

SIZES = [int(word) * 10**6 for word in os.environ.get("MEGABYTES", "50 500").split()]
ROUNDS = int(os.environ.get("ROUNDS", 3))
PROVIDERS = ("Microsoft-DotNETCore-SampleProfiler,Microsoft-Windows-DotNETRuntime:0x4c14fccbd:5,"
             "System.Threading.Tasks.TplEventSource,Microsoft.AspNetCore.Hosting,Microsoft-AspNetCore-Server-Kestrel")
# Without a limit, dotnet-trace can take all of the machine's memory.
PEER_HEAP = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2


def collect(size: int) -> None:
    TRACE.unlink(missing_ok=True)
    with Process([DOTNET, WEB]) as service, load_on(service), peer(service.pid, "--providers", PROVIDERS):
        while not TRACE.exists() or TRACE.stat().st_size < size:
            time.sleep(0.1)
    os.sync()


def peer_report() -> tuple[float, int, bool]:
    """Also whether it got to the end. If not, the figures are those up to where it reached its limit."""
    seconds, size, status = ended(["env", f"DOTNET_GCHeapHardLimit={PEER_HEAP:x}", PEER, "report", TRACE, "topN"])
    for left in TRACE.parent.glob("*.etlx*"):
        left.unlink()
    assert status == 0 or size > PEER_HEAP * 0.8, "dotnet-trace failed, and not for lack of memory"
    return seconds, size, status == 0


def compare() -> None:
    ours, theirs = zip(*((measured([CLRSCOPE, "report", TRACE]), peer_report()) for _ in range(ROUNDS)))
    outcome = "" if all(own[2] for own in theirs) else f", until it fails at a heap limit of {PEER_HEAP / 1e9:.0f} GB"
    rows: list[Words] = [
        [name, interval([each[0] for each in own], " s"), interval([each[1] / 1e6 for each in own], " MB", 0)]
        for name, own in [("clrscope report", ours), (f"dotnet-trace report topN{outcome}", theirs)]]
    ratios = [[other[at] / own[at] for own, other in zip(ours, theirs)] for at in (0, 1)]
    rows.append(["dotnet-trace ÷ clrscope", *(interval(each, "×", 0) for each in ratios)])
    counts = run([CLRSCOPE, "events", TRACE, "--count"]).splitlines()
    events = sum(int(line.split()[0].replace(",", "")) for line in counts)
    table(f"A trace of {TRACE.stat().st_size / 1e6:.0f} MB with {events:,} events", ["", "Time", "Memory"], rows)


if PEER.exists():
    for wanted in SIZES:
        collect(wanted)
        compare()
    TRACE.unlink()
else:
    print("import_speed is skipped: dotnet-trace is not installed.")
