"""The longest stall that a thread inside the target sees while each tool takes its heap."""
import os
import statistics

from common import BUILD, CLRSCOPE, DOTNET, HEAPS, SCRATCH, Process, Words, interval, measured, table

ROUNDS = int(os.environ.get("ROUNDS", 5))
FILE = SCRATCH / "heap.gcdump"


def tools(pid: int) -> dict[str, Words]:
    found: dict[str, Words] = {
        "clrscope snapshot": [CLRSCOPE, "snapshot", pid, "-o", FILE],
        "with --values": [CLRSCOPE, "snapshot", pid, "--values", "-o", FILE],
        "with --method stop": [CLRSCOPE, "snapshot", pid, "--method", "stop", "-o", FILE],
        "dotnet-gcdump": [BUILD / "tools/dotnet-gcdump", "collect", "-p", pid, "-t", 600, "-o", FILE],
        "dotnet-dump": [BUILD / "tools/dotnet-dump", "collect", "-p", pid, "--type", "Heap", "-o", FILE]}
    return {name: command for name, command in found.items() if os.path.exists(str(command[0]))}


def longest_stall(target: Process) -> float:
    """Since the last call. createdump prints to the target's output."""
    answer = target.ask("stalls")
    while answer.startswith("["):
        answer = target.line()
    return 1000 * float(answer)


def main() -> None:
    rows = []
    for objects in (2_000_000, 20_000_000):
        stalls: dict[str, list[float]] = {}
        times: dict[str, list[float]] = {}
        sizes = {}
        for _ in range(ROUNDS):
            # A new process for each round, since dotnet-gcdump leaves it larger.
            with Process([DOTNET, HEAPS, f"forest={objects}", "collect", "stalls"]) as target:
                target.line()
                for name, command in tools(target.pid).items():
                    longest_stall(target)
                    times.setdefault(name, []).append(measured(command)[0])
                    stalls.setdefault(name, []).append(longest_stall(target))
                    sizes[name] = FILE.stat().st_size
                    FILE.unlink()
        for name, own in stalls.items():
            ratios = [theirs / ours for theirs, ours in zip(own, stalls["clrscope snapshot"])]
            rows.append([f"{objects // 10**6} M", name, interval(own, " ms", 0), interval(ratios, "", 0),
                         f"{statistics.median(times[name]):.1f} s", f"{sizes[name] / 1e6:.0f} MB"])
    table("The pause", ["Objects", "Tool", "Longest stall", "÷ clrscope's", "Takes", "File"], rows)


main()
