"""Whether regions and tests get their true shares, and what a region costs."""
import json
import os
import subprocess

from common import BUILD, CLRSCOPE, DOTNET, RECORDING, our_stacks, run, table

MARKED = BUILD / "dotnet/bin/Marked/release/Marked.dll"
SUITE = BUILD / "dotnet/bin/Suite/release/Suite.dll"
RUNS = 5
# Milliseconds of CPU time in Burn.Cpu, by the innermost frame for a region or a test.
REGIONS = {"import": 200, "parse": 400, "export": 300, "": 100}
TESTS = {"Spins": 600, "Fails": 50, "Cases": 200, "Awaits": 400, "ReturnsATask": 200, "CallsAnother": 100,
         "Inherited": 100, "InheritedAsync": 100}


def worst_error(command: list[object], truth: dict[str, int]) -> float:
    subprocess.run([str(word) for word in (CLRSCOPE, "run", "-o", RECORDING, "--", *command)], capture_output=True,
                   env={**os.environ, "BURN_SCALE": "3"}, check=False)
    found = dict.fromkeys(truth, 0.0)
    for frames, seconds in our_stacks():
        names = [frame.split()[1].split(".")[-1] for frame in frames if frame.startswith(("[region] ", "[test] "))]
        if "Suite.Burn.Cpu" in frames:
            name = names[-1] if names else ""
            found[name] = found.get(name, 0) + seconds
    return max(100 * abs(seconds / sum(found.values()) - truth.get(name, 0) / sum(truth.values()))
               for name, seconds in found.items())


def of_shares() -> None:
    cases: list[tuple[str, list[object], dict[str, int]]] = [
        ("Regions", [DOTNET, MARKED, "regions"], REGIONS), ("Tests", ["dotnet", "test", SUITE], TESTS)]
    table("Shares of regions and tests", ["", f"Largest error in {RUNS} runs, in points"],
          [[title, f"{max(worst_error(command, truth) for _ in range(RUNS)):.2f}"] for title, command, truth in cases])


def of_cost() -> None:
    prefixes: dict[str, list[object]] = {"No recording": [], "`run`": [CLRSCOPE, "run", "-o", RECORDING, "--"]}
    rounds = [{title: json.loads(run([*prefix, DOTNET, MARKED, "unrecorded"]).splitlines()[0])["nanoseconds"]
               for title, prefix in prefixes.items()} for _ in range(RUNS)]
    table("Entering and leaving a region", ["", f"Least and most of {RUNS} runs"],
          [[title, f"{min(each[title] for each in rounds):.1f} to {max(each[title] for each in rounds):.1f} ns"]
           for title in prefixes])


of_shares()
of_cost()
