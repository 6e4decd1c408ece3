"""Whether each caller in a profile of an F# program can call its callee, going by its IL."""
import collections
import os
import subprocess
import sys

from common import BUILD, CLRSCOPE, DOTNET, RECORDING, run, table
from programs import fantomas_assembly, fsharp_files

ORACLE = BUILD / "dotnet/bin/CallOracle/release/CallOracle.dll"
GAP = "[inlined or tail calls]"
FILES = int(os.environ.get("FILES", 12))


def judged(option: str, tree: int) -> list[list[str]]:
    """The verdict, the caller, the callee and the weight of each edge."""
    run(["env", f"DOTNET_RichDebugInfo={tree}", CLRSCOPE, "run", option, "-o", RECORDING, "--", DOTNET,
         fantomas_assembly(), fsharp_files(FILES)])
    verdicts = subprocess.run([DOTNET, ORACLE], input=run([BUILD / "list_edges", RECORDING]), capture_output=True,
                              text=True, check=True).stdout
    return [line.split("\t") for line in verdicts.splitlines()]


def main() -> int:
    rows = []
    impossible = []
    for label, option, tree in [("`--alloc`", "--alloc", 1), ("`--cpu`", "--cpu", 1),
                                ("`--alloc`, no inlining tree", "--alloc", 0)]:
        edges = judged(option, tree)
        counts = collections.Counter(edge[0] for edge in edges)
        rows.append([label, counts["possible"], counts["helper"], sum(edge[1] == GAP for edge in edges),
                     counts["impossible"]])
        impossible += [edge for edge in edges if edge[0] == "impossible"]
    table("Callers and callees in fantomas",
          ["Profile", "Possible", "To the JIT's helpers", f"Callees under `{GAP}`", "Impossible"], rows)
    for _, caller, callee, _ in impossible[:20]:
        print(f"{caller} cannot call {callee}")
    return 1 if impossible else 0


if __name__ == "__main__":
    sys.exit(main())
