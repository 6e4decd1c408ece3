"""Allocated bytes by stack and type, against GC.GetAllocatedBytesForCurrentThread."""
import json
import os

from common import (BUILD, CLRSCOPE, DOTNET, ORACLE, PEER, PROBE, RECORDING, TRACE, Stacks, Words, our_stacks, run,
                    table)

TYPES = {"Small": "Probe.Parcel", "Medium": "System.Int32[]", "Text": "System.String", "Large": "System.Byte[]"}
MEGABYTES = 1000  # for each stack


def errors(output: str, stacks: Stacks) -> list[str]:
    truth = json.loads(next(line for line in output.splitlines() if line.startswith('{"Small"')))
    cells = []
    for site, name in TYPES.items():
        if site not in truth:
            cells.append("")
            continue
        found = sum(weight for frames, weight in stacks
                    if f"Probe.Allocations.{site}" in frames and frames[-1] == f"[type] {name}")
        wrong = round(found * 1e9) - truth[site]
        cells.append(f"{100 * wrong / truth[site]:+.1f}%" if wrong else "0 bytes")
    return cells


def with_peer(command: Words) -> list[str]:
    output = run([PEER, "collect", "--profile", "gc-verbose", "--show-child-io", "-o", TRACE, "--", *command])
    stacks = json.loads(run([DOTNET, ORACLE, TRACE]))["stacks"]
    return errors(output, [(frames.split(";"), weight / 1e9) for frames, weight in stacks.items()])


def main() -> None:
    rows = []
    for runtime in reversed(os.environ["LATE_RUNTIMES"].split()):
        for pattern in ("periodic", "random", "lopsided"):
            workload = [pattern] if pattern == "lopsided" else ["allocations", pattern]
            command = [BUILD / "runtimes" / runtime / "dotnet", PROBE, *workload, MEGABYTES]
            for option in ("--alloc", "--alloc-exact"):
                output = run([CLRSCOPE, "run", option, "-o", RECORDING, "--", *command])
                rows.append([runtime, pattern, f"clrscope {option}", *errors(output, our_stacks())])
            if PEER.exists():
                rows.append([runtime, pattern, "dotnet-trace gc-verbose", *with_peer(command)])
    table("Error in the bytes of four stacks of 1 to 2 GB, by the size of their objects",
          ["Runtime", "Mix", "Profiler", "32 B", "1 kB", "256 B", "200 kB"], rows)


main()
