"""Start-up, memory, and the time to report."""
import time

from common import (BUILD, CLRSCOPE, DOTNET, PEER, PROBE, RECORDING, SCRATCH, TRACE, Words, interval, memory_table, run,
                    table)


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


def reporting() -> None:
    """On the service's stacks, as recorded by memory_table()."""
    large = SCRATCH / "large.clrscope"
    run([BUILD / "make_recording", RECORDING, large, 10_000_000])
    seconds = [milliseconds([CLRSCOPE, "report", large]) / 1000 for _ in range(6)]
    table("Reporting", ["Samples", "File", "Time"],
          [["10,000,000", f"{large.stat().st_size / 2**20:.0f} MB", interval(seconds, " s")]])
    large.unlink()


start_up()
memory_table("--cpu", "--wall", "--rate", 4000)
reporting()
