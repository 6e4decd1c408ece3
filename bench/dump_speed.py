"""How long it takes to learn from a 2 GB core why a process hangs."""
import os
import statistics

from common import BUILD, CLRSCOPE, CORE, DUMP, RUNTIME, Words, interval, measured, run, table, take_core

ROUNDS = int(os.environ.get("ROUNDS", 5))
TROUBLES = BUILD / "dotnet/bin/Troubles/release/Troubles.dll"


def ours(command: str) -> Words:
    return [CLRSCOPE, "dump", command, CORE, "--runtime", RUNTIME]


def main() -> None:
    take_core(TROUBLES, "forest=34000000", "awaits", "locks", "deadlock=monitor")
    assert "Deadlock of 2 threads" in run(ours("analyze"))
    questions = ("setsymbolserver -disable", "clrstack -all", "syncblk", "dumpasync", "exit")
    commands = {f"clrscope dump {name}": ours(name) for name in ("analyze", "threads", "locks", "async")}
    peer = "dotnet-dump: clrstack -all, syncblk, dumpasync"
    if DUMP.exists():
        commands[peer] = [DUMP, "analyze", CORE, *(word for each in questions for word in ("-c", each))]
    times: dict[str, list[float]] = {}
    peaks: dict[str, list[int]] = {}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            seconds, peak = measured(command)
            times.setdefault(name, []).append(seconds)
            peaks.setdefault(name, []).append(peak)
    table(f"A core of {CORE.stat().st_size / 1e9:.1f} GB", ["Command", "Time", "÷ dotnet-dump's", "Memory"],
          [[name, interval(own, " s"),
            interval([one / other for one, other in zip(own, times[peer])], "", 3) if peer in times else "skipped",
            f"{statistics.median(peaks[name]) / 1e6:.0f} MB"] for name, own in times.items()])
    CORE.unlink()


main()
