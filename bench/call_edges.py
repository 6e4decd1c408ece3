"""Whether each caller in a profile of an F# program can call its callee, going by its IL."""
import collections
import os
import shutil
import subprocess
import sys

from common import BUILD, CLRSCOPE, DOTNET, RECORDING, SCRATCH, run, table

VERSION = "7.0.6"
TOOL = BUILD / f"tools/.store/fantomas/{VERSION}/fantomas/{VERSION}/tools/net8.0/any/fantomas.dll"
ORACLE = BUILD / "dotnet/bin/CallOracle/release/CallOracle.dll"
GAP = "[inlined or tail calls]"
FILES = int(os.environ.get("FILES", 12))
PART = """
type Shape{0} = | Circle of radius:float | Box of width:float*height:float | Group of Shape{0} list
type Order{0} = {{ Id:int; Lines:(string*decimal) list; Note:string option }}
let rec area{0} shape = match shape with
                        | Circle r -> 3.14*r*r
                        | Box(w,h) when w>0.0 -> w*h
                        | Group all -> all |> List.map area{0} |> List.filter (fun a -> a>{0}.0) |> List.sum
                        | _ -> 0.0
// A comment, which must be kept.
let load{0} (orders:Order{0} seq) = async {{
    let! totals = [ for o in orders do if o.Id%2=0 then async {{ return List.sumBy snd o.Lines }} ] |> Async.Parallel
    return {{ Id={0}; Lines=[ "total",Array.sum totals ]; Note=Some (sprintf "%d orders" totals.Length) }} }}
"""


def judged(option: str, tree: int) -> list[list[str]]:
    """The verdict, the caller, the callee and the weight of each edge."""
    sources = SCRATCH / "fsharp"
    sources.mkdir(exist_ok=True)
    for number in range(FILES):
        (sources / f"Part{number}.fs").write_text(f"module Part{number}\n" + "".join(map(PART.format, range(60))))
    run(["env", f"DOTNET_RichDebugInfo={tree}", CLRSCOPE, "run", option, "-o", RECORDING, "--", DOTNET, TOOL, sources])
    shutil.rmtree(sources)
    verdicts = subprocess.run([DOTNET, ORACLE], input=run([BUILD / "list_edges", RECORDING]), capture_output=True,
                              text=True, check=True).stdout
    return [line.split("\t") for line in verdicts.splitlines()]


def main() -> int:
    if not TOOL.exists():
        run(["dotnet", "tool", "install", "fantomas", "--version", VERSION, "--tool-path", BUILD / "tools"])
    rows = []
    impossible = []
    for label, option, tree in [("`--alloc`", "--alloc", 1), ("`--cpu`", "--cpu", 1),
                                ("`--alloc`, no inlining tree", "--alloc", 0)]:
        edges = judged(option, tree)
        counts = collections.Counter(edge[0] for edge in edges)
        rows.append([label, counts["possible"], counts["helper"], sum(edge[1] == GAP for edge in edges),
                     counts["impossible"]])
        impossible += [edge for edge in edges if edge[0] == "impossible"]
    table(f"Callers and callees in fantomas {VERSION}",
          ["Profile", "Possible", "To the JIT's helpers", f"Callees under `{GAP}`", "Impossible"], rows)
    for _, caller, callee, _ in impossible[:20]:
        print(f"{caller} cannot call {callee}")
    return 1 if impossible else 0


if __name__ == "__main__":
    sys.exit(main())
