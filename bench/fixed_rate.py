"""Shares of three equal parts in loops that repeat in step with the kernel's tick."""
import json

from common import CLRSCOPE, DOTNET, PEER, PROBE, RECORDING, TRACE, Stacks, our_stacks, peer_stacks, report, run, table
from filtered import FILTERED

SECONDS = 30


def worst_error(output: str, stacks: Stacks) -> str:
    truth = json.loads(next(line for line in output.splitlines() if line.startswith("{")))
    shown = {part: sum(seconds for frames, seconds in stacks if part in frames) for part in truth}
    if sum(shown.values()) == 0:
        return "no samples"
    errors = [abs(shown[part] / sum(shown.values()) - truth[part] / sum(truth.values())) for part in truth]
    return f"{100 * max(errors):.1f}"


def main() -> None:
    rows = []
    for hertz in (25, 50, 100, 125, 250):
        command = [DOTNET, PROBE, "fixedrate", hertz, SECONDS]
        row = [f"{hertz} Hz"]
        for prefix in (list[str](), FILTERED):
            output = run([*prefix, CLRSCOPE, "run", "-o", RECORDING, "--", *command])
            row += [worst_error(output, our_stacks()), f"±{100 * report()['share_error']:.1f}"]
        collect = [PEER, "collect", "-o", TRACE, "--show-child-io", "--", *command]
        rows.append([*row, worst_error(run(collect), peer_stacks()) if PEER.exists() else "not run"])
    table("Worst share of a loop at a fixed rate, in points off",
          ["Loop", "clrscope", "stated", "without perf events", "stated", "dotnet-trace"], rows)


main()
