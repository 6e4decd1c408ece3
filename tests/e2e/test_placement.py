"""The line of a call in optimised code, and the methods that are missing between a caller and its callee."""
import collections
import re
import subprocess

import pytest
from dumps import Dump
from harness import BUILD, PLACED, ROOT, Recording, clrscope, dotnet, environment, ready, record

SOURCES = ROOT / "tests/programs/Placed"
ROUNDS = 100
GAP = "[inlined or tail calls]"
# Without the variable there is no inlining tree, as after an attach.
TREES = pytest.mark.parametrize("tree", [1, 0], ids=["tree", "no-tree"])


def planted_bytes():
    """For each method of Lines.cs, the bytes of its lines."""
    methods = collections.defaultdict(dict)
    for number, line in enumerate((SOURCES / "Lines.cs").read_text().splitlines(), 1):
        if declared := re.match(r"    private static void (\w+)", line):
            method = declared[1]
        elif kilobytes := re.search(r"; // (\d+)$", line):
            methods[method][number] = int(kilobytes[1]) * 1000 * ROUNDS
    return methods


def line_of(remark):
    return next(number for number, line in enumerate((SOURCES / "Waits.cs").read_text().splitlines(), 1)
                if line.endswith(f"// {remark}"))


def lines_of(recording, function, *options):
    detail = recording.report("--function", function, *options)["function"]
    return {line["line"]: line["total"] for line in detail["lines"]}


def allocations(runtime, out, workload, tree):
    clrscope("run", "--alloc-exact", "-o", out, "--", dotnet(runtime), PLACED, workload,
             env=environment(DOTNET_RichDebugInfo=tree))
    return Recording(out)


@pytest.mark.also_on(8, 9, 11)
@TREES
def test_each_call_and_allocation_is_on_its_own_line(runtime, out, tree):
    recording = allocations(runtime, out, "lines", tree)
    planted = planted_bytes()
    assert len(planted) == 11
    assert {method: lines_of(recording, f"Placed.Lines.{method}") for method in planted} == planted


@pytest.mark.also_on(8)
def test_waits_and_dump_frames_are_on_the_line_of_their_call(runtime, out):
    with ready(dotnet(runtime), PLACED, "waits") as target:
        recording = record(target.pid, out, "--wall", seconds=0.3)
        frames = Dump(target.pid).thread("sleeper")["frames"]
        errors = Dump(target.pid).text("exceptions")
    assert list(lines_of(recording, "Placed.Waits.Sleeps")) == [line_of("sleeps")]
    assert [frame["line"] for frame in frames if frame["name"] == "Placed.Waits.Sleeps"] == [line_of("sleeps")]
    assert re.search(rf"Waits\.Fails .*Waits\.cs:{line_of('fails')}\b", errors)


@pytest.mark.also_on(8, tree=0)
@TREES
def test_a_native_function_is_under_the_method_that_imports_it(runtime, out, tree):
    with ready(dotnet(runtime), PLACED, "waits", env=environment(DOTNET_RichDebugInfo=tree)) as target:
        stacks = record(target.pid, out, "--wall", seconds=0.3).stacks("--thread", "importer")
    frames = [frame.removesuffix("_[i]") for frame in max(stacks, key=lambda stack: stack[1])[0]]
    between = frames[frames.index("Placed.Waits.Imports") + 1:frames.index("sleep")]
    assert between[:1] == ["Placed.Waits.Naps"] and "Placed.Waits.Parent" not in between


def test_calls_in_a_trace_are_on_their_own_lines(runtime, tmp_path):
    trace = tmp_path / "waits.nettrace"
    variables = environment(DOTNET_EnableEventPipe=1, DOTNET_EventPipeOutputPath=trace,
                            DOTNET_EventPipeConfig="Microsoft-Windows-DotNETRuntime:0x28018:5")
    subprocess.run([dotnet(runtime), PLACED, "waits"], env=variables, input=b"\n", capture_output=True, check=True)
    assert list(lines_of(Recording(trace), "Placed.Waits.Fails", "--metric", "exceptions")) == [line_of("fails")]


@pytest.mark.also_on(9)
def test_a_tail_call_leaves_its_name_or_a_mark(runtime, out):
    recording = allocations(runtime, out, "tails", 1)
    ends = {tuple(frames[-4:-1]): weight for frames, weight in recording.stacks()}
    assert ends[("Placed.Tails.Direct", "Placed.Tails.First", "Placed.Lines.Make")] == 1000 * ROUNDS
    assert ends[("Placed.Tails.Virtual", GAP, "Placed.Lines.Make")] == 2000 * ROUNDS
    callers = recording.report("--function", "Placed.Lines.Make")["function"]["callers"]
    assert [(caller["name"], caller["indirect"]) for caller in callers] == [
        ("Placed.Tails.Virtual", True), ("Placed.Tails.First", False)]


@pytest.mark.also_on(8, tree=0)
@pytest.mark.also_on(11, tree=1)
@TREES
def test_every_caller_can_call_its_callee(runtime, out, tree):
    """The start of a program runs through much precompiled code, which has inlined methods and no tree."""
    allocations(runtime, out, "namesakes", tree)
    edges = subprocess.run([BUILD / "list_edges", out], capture_output=True, check=True).stdout
    judged = subprocess.run([dotnet(runtime), BUILD / "dotnet/bin/CallOracle/release/CallOracle.dll"], input=edges,
                            capture_output=True, check=True).stdout.decode().splitlines()
    assert [line for line in judged if line.startswith("impossible")] == []
    assert sum(line.startswith("possible") for line in judged) > 50


@pytest.mark.also_on(11)
def test_disassembly_ends_with_the_method(runtime, tmp_path):
    listing = tmp_path / "listing"
    variables = environment(DOTNET_JitStdOutFile=listing, DOTNET_JitDisasmSummary=1)
    with ready(dotnet(runtime), PLACED, "waits", env=variables) as target:
        functions = {name: Dump(target.pid).whole("disassemble", f"Waits.{name}")["functions"][0]
                     for name in ("Run", "Sleeps", "Fails", "Sleep", "Pass", "Fail")}
        target.communicate("\n")
        assert target.returncode == 0
    sizes = dict(re.findall(r"Placed\.Waits:(\w+)\(.*code size=(\d+)", listing.read_text()))
    assert {name: sum(len(line["bytes"]) // 2 for line in function["instructions"])
            for name, function in functions.items()} == {name: int(sizes[name]) for name in functions}
