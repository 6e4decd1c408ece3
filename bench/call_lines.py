"""How often a call in optimised code is on its own line, in methods that are written at random."""
import json
import os
import random

from common import BUILD, CLRSCOPE, DOTNET, RECORDING, SCRATCH, report, run, table

METHODS = 120
FOLDER = SCRATCH / "call_lines"
PROJECT = """<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType><Nullable>disable</Nullable>
<TargetFramework>net8.0</TargetFramework><RollForward>Major</RollForward>
<EnforceCodeStyleInBuild>false</EnforceCodeStyleInBuild></PropertyGroup></Project>"""
# Each call passes the number of its line, in a way that the JIT cannot see through, and allocates by that.
HEAD = """using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;
public class Other { [MethodImpl(NoInlining)] public virtual long Make(int line) => Random1.Make(line) + 1; }
public static class Random1 {
static int[] L = Enumerable.Range(0, 9999).ToArray(); static long[] Bytes = new long[9999];
static long sink; static object kept; static Other other = new(); static long Last { get; set; }
[MethodImpl(NoInlining)] public static long Make(int l) { kept = new byte[l * 8]; Bytes[l] += l * 8 + 24; return l; }
[MethodImpl(NoInlining)] static long Second(int line) => Make(line) + 1;
[MethodImpl(NoInlining)] static void Use(long value) => sink ^= value;
[MethodImpl(AggressiveInlining)] static long Small(int line) => Make(line) + 3;
[MethodImpl(AggressiveInlining)] static void Add(long value) { sink += value; Last = sink; }"""
CALLS = ["Make", "Make", "Second", "Small", "other.Make"]
STATEMENTS = ["sink += {};", "Last = {};", "Use({});", "Add({});", "{};", "local = {};", "local += {};",
              "if ({} < 0) return;"]


def write_block(lines: list[str], choose: random.Random, depth: int) -> None:
    for _ in range(choose.randint(1, 4) if depth else 5):
        plain: list[list[str]] = [[]] * 6
        shape = choose.choice(plain + [
            [f"if ((bits & {1 << choose.randrange(4)}) != 0) {{", "}"],
            [f"if ((bits & {1 << choose.randrange(4)}) != 0) {{", "} else {", "}"],
            [f"for (int i{depth} = 0; i{depth} < (bits & 3); i{depth}++) {{", "}"]]) if depth < 2 else []
        for part in shape[:-1]:
            lines.append(part)
            write_block(lines, choose, depth + 1)
        lines.append(shape[-1] if shape else
                     choose.choice(STATEMENTS).format(f"{choose.choice(CALLS)}(L[{len(lines) + 1}])"))


def build() -> None:
    choose = random.Random(int(os.environ.get("SEED", 1)))
    lines = HEAD.splitlines()
    lines.append("[MethodImpl(NoInlining)] static void Main() { RuntimeHelpers.RunClassConstructor("
                 "typeof(Random1).TypeHandle); for (int bits = 0; bits < 16; bits++) { "
                 + " ".join(f"M{number}(bits);" for number in range(METHODS))
                 + " } Console.WriteLine($\"[{string.Join(',', Bytes)}]\"); }")
    for number in range(METHODS):
        lines.append(f"[MethodImpl(NoInlining | AggressiveOptimization)] static void M{number}(int bits) {{ "
                     "long local = bits;")
        write_block(lines, choose, 0)
        lines += ["sink -= local;", "}"]
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "Random1.csproj").write_text(PROJECT)
    (FOLDER / "Program.cs").write_text("\n".join([*lines, "}"]))
    run(["dotnet", "build", FOLDER, "--configuration", "Release", "--disable-build-servers"])


def counts(tree: int) -> list[int]:
    """Of the lines that ran: those with all their bytes, and with fewer. Then the lines with too many."""
    truth = json.loads(run(["env", f"DOTNET_RichDebugInfo={tree}", CLRSCOPE, "run", "--alloc-exact", "-o", RECORDING,
                            "--", DOTNET, BUILD / "dotnet/bin/Random1/release/Random1.dll"]))
    shown = {line["line"]: line["total"] for number in range(METHODS)
             for line in report("--function", f"Random1.M{number}")["function"]["lines"]}
    pairs = [(shown.get(line, 0), own) for line, own in enumerate(truth) if own or line in shown]
    return [sum(seen == own for seen, own in pairs), sum(seen < own for seen, own in pairs),
            sum(seen > own for seen, own in pairs)]


build()
table("Lines with a call", ["Inlining tree", "Exact", "Too little", "Too much"],
      [["yes", *counts(1)], ["no", *counts(0)]])
