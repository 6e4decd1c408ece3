"""Start-up, memory, and the time to report."""
import os
import time

from common import (BUILD, CLRSCOPE, DOTNET, PEER, PROBE, RECORDING, SCRATCH, TRACE, WEB, Process, Words, interval,
                    ours, run, table)

MEMORY_SECONDS = int(os.environ.get("MEMORY_SECONDS", 60))


def milliseconds(command: Words) -> float:
    start = time.perf_counter()
    run(command)
    return 1000 * (time.perf_counter() - start)


def start_up() -> None:
    empty = [DOTNET, PROBE, "empty"]
    launchers: dict[str, Words] = {"clrscope run": [CLRSCOPE, "run", "-o", RECORDING, "--"]}
    if PEER.exists():
        launchers["dotnet-trace collect"] = [PEER, "collect", "-o", TRACE, "--"]
    added: dict[str, list[float]] = {name: [] for name in launchers}
    for _ in range(12):
        for name, launcher in launchers.items():
            added[name].append(milliseconds([*launcher, *empty]) - milliseconds(empty))
    table("Start-up", ["Launcher", "Added to an empty program, start to exit"],
          [[name, interval(values, " ms", 0)] for name, values in added.items()])


def memory() -> None:
    """The service's GC heap is capped and warm, so that what it grows by is the agent's."""
    rows = []
    capped = {**os.environ, "DOTNET_GCgen0size": "1000000", "DOTNET_gcServer": "0"}
    with Process([DOTNET, WEB], env=capped) as service:
        with Process(["wrk", "-t1", "-c16", "-d1h", f"{service.line()}/products/20"]):
            time.sleep(15)
            before = service.resident_mb()
            with ours(service.pid, "--cpu", "--wall", "--rate", 4000) as recorder:
                for step in range(1, 4):
                    time.sleep(MEMORY_SECONDS / 3)
                    rows.append([f"{step * MEMORY_SECONDS // 3} s", f"{service.resident_mb() - before:.1f} MB",
                                 f"{recorder.resident_mb():.1f} MB", f"{RECORDING.stat().st_size / 2**20:.1f} MB"])
    table("Memory, on the service at --cpu --wall --rate 4000",
          ["After", "Added to the target", "Recorder", "File"], rows)


def reporting() -> None:
    """On the service's stacks, as recorded by memory()."""
    large = SCRATCH / "large.clrscope"
    run([BUILD / "make_recording", RECORDING, large, 10_000_000])
    seconds = [milliseconds([CLRSCOPE, "report", large]) / 1000 for _ in range(6)]
    table("Reporting", ["Samples", "File", "Time"],
          [["10,000,000", f"{large.stat().st_size / 2**20:.0f} MB", interval(seconds, " s")]])
    large.unlink()


start_up()
memory()
reporting()
