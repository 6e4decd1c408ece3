"""How fast a core is read beside dotnet-dump and ClrMD, and what dominators take."""
import json
import os
import statistics

from common import BUILD, CLRSCOPE, CORE, DOTNET, DUMP, HEAPS, RUNTIME, Words, interval, measured, run, table, take_core

ROUNDS = int(os.environ.get("ROUNDS", 5))
# One more size. 150 million objects need about 16 GB of memory.
LARGEST = int(os.environ.get("LARGEST", 0))
CLRMD = BUILD / "dotnet/bin/HeapOracle/release/HeapOracle.dll"


def ours(command: str, *options: object) -> Words:
    return [CLRSCOPE, "heap", command, CORE, "--runtime", RUNTIME, *options]


def types_unlike_clrmd() -> str:
    theirs = json.loads(run([DOTNET, CLRMD, CORE]))
    types = json.loads(run(ours("stats", "--json")))["types"]
    unlike = 0
    for row in types:
        parts = [theirs.pop(table, [0, 0]) for table in row["method_tables"]]
        unlike += [row["count"], row["bytes"]] != [sum(column) for column in zip(*parts)]
    return f"{unlike + len(theirs)} of {len(types)}"


def statistics_row(objects: int, rounds: int) -> Words:
    commands = {"ours": ours("stats"), "ClrMD": [DOTNET, CLRMD, CORE]}
    if DUMP.exists():
        commands["dump"] = [DUMP, "analyze", CORE, "-c", "setsymbolserver -disable", "-c", "dumpheap -stat",
                            "-c", "exit"]
    times: dict[str, list[float]] = {}
    for _ in range(rounds):
        for name, command in commands.items():
            times.setdefault(name, []).append(measured(command)[0])

    def beside(name: str) -> str:
        ratios = [theirs / own for theirs, own in zip(times.get(name, []), times["ours"])]
        return f"{statistics.median(times[name]):.1f} s: {interval(ratios, 'x', 0)}" if ratios else "skipped"
    return [f"{objects // 10**6} M", interval(times["ours"], " s"), beside("dump"), beside("ClrMD"),
            types_unlike_clrmd()]


def dominators_row(shape: str, rounds: int) -> Words:
    objects = json.loads(run(ours("stats", "--json")))["objects"]
    times, peaks = zip(*(measured(ours("dominators")) for _ in range(rounds)))
    return [shape, f"{objects / 1e6:.0f} M", interval(times, " s"),
            f"{1e9 * statistics.median(times) / objects:.0f} ns", f"{max(peaks) / objects:.0f} B"]


def main() -> None:
    stats, dominators = [], []
    for shape, objects in (("forest", 2_000_000), ("forest", 20_000_000), ("chain", 20_000_000),
                           ("dense", 2_000_000), ("dense", 20_000_000), *([("forest", LARGEST)] if LARGEST else [])):
        take_core(HEAPS, f"{shape}={objects}")
        rounds = 2 if objects > (2_000_000 if shape == "dense" else 20_000_000) else ROUNDS
        if shape == "forest":
            stats.append(statistics_row(objects, rounds))
        dominators.append(dominators_row(shape, rounds))
        CORE.unlink()
    table("Statistics of a core", ["Objects", "heap stats", "dumpheap -stat", "ClrMD", "Types unlike ClrMD's"], stats)
    table("heap dominators, from the core to the output",
          ["Graph", "Objects", "Time", "An object", "Memory"], dominators)


main()
