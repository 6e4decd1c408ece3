"""Shares and totals against what each program measures with the kernel's CPU clocks."""
import json

from common import CLRSCOPE, DOTNET, PEER, PROBE, RECORDING, TRACE, Stacks, our_stacks, peer_stacks, report, run, table

SECONDS = 5
CASES = {"loops": "Loops without calls", "leaf": "Frameless leaf, two callers", "native": "Native calls",
         "syscalls": "System calls", "deep": "Recursion, 1,000 deep", "sleepers": "200 sleepers"}


def worst_error(output: str, stacks: Stacks) -> tuple[float, float]:
    """In points of share, of all that the profiler shows; and the time that it shows."""
    truth = json.loads(next(line for line in output.splitlines() if line.startswith("{")))
    # The program does not time its own start, so that is left out of the shares on both sides.
    counted = [(frames, seconds) for frames, seconds in stacks
               if "Probe.Burn.Repeat" in frames or "Probe.Shares.Recurse" in frames
               or any("StartSleepers" in frame and frame != "Probe.Shares.StartSleepers" for frame in frames)]
    total = sum(seconds for _, seconds in counted)
    errors = [abs(sum(seconds for frames, seconds in counted if part in frames) / total - spent / sum(truth.values()))
              for part, spent in truth.items()]
    return 100 * max(errors), sum(seconds for _, seconds in stacks)


def main() -> None:
    rows = []
    for case, label in CASES.items():
        command = [DOTNET, PROBE, "shares", case, SECONDS]
        error, total = worst_error(run([CLRSCOPE, "run", "-o", RECORDING, "--", *command]), our_stacks())
        kernel = report()["recording"]["kernel_cpu_seconds"]
        row = [label, f"{error:.2f}", f"{total / kernel:.3f}", "not run", "not run"]
        if PEER.exists():
            output = run([PEER, "collect", "-o", TRACE, "--show-child-io", "--", *command])
            error, total = worst_error(output, peer_stacks())
            row[3:] = [f"{error:.2f}", f"{total / kernel:.3f}"]
        rows.append(row)
    table("Truth", ["Program", "clrscope: worst share, points off", "total ÷ kernel's",
                    "dotnet-trace: points off", "total ÷ kernel's"], rows)


main()
