"""What recording adds to the CPU time of Garnet, and of `dotnet build`. ONLY chooses one of them."""
import concurrent.futures
import os
import subprocess
import time
from pathlib import Path

from common import CLRSCOPE, RECORDING, SAME_EVENTS, SCRATCH, Process, Words, interval, table
from programs import PORT, garnet, load_garnet, sdk
from twins import HEADS, ON_ONE_CPU, ROUNDS, compare, with_peer

FLAGS = ["--cpu", "--all"]
# dotnet-trace cannot follow child processes, so each one writes the same events to a file of its own.
EVENT_PIPE = ["env", "DOTNET_EnableEventPipe=1", f"DOTNET_EventPipeOutputPath={SCRATCH}/build-{{pid}}.nettrace",
              f"DOTNET_EventPipeConfig={SAME_EVENTS},Microsoft-DotNETCore-SampleProfiler:0:4"]


def of_garnet() -> list[list[str]]:
    with Process([*ON_ONE_CPU, *garnet(port=PORT)]) as one, Process([*ON_ONE_CPU, *garnet(port=PORT + 1)]) as other:
        def same_load(recorded: Process, plain: Process) -> float:
            before = recorded.cpu_seconds(), plain.cpu_seconds()
            with concurrent.futures.ThreadPoolExecutor() as pool:
                list(pool.map(lambda port: load_garnet("set,get", 150_000, port), (PORT, PORT + 1)))
            return (recorded.cpu_seconds() - before[0]) / (plain.cpu_seconds() - before[1])

        time.sleep(5)
        for _ in range(6):
            same_load(one, other)
        return compare("Garnet", (one, other), same_load, with_peer(FLAGS))


def timed(command: Words, file: Path) -> Words:
    """Writes the CPU time of the command and its children to the file."""
    return ["bash", "-c", 'TIMEFORMAT="%3U %3S"; { time "$@" >/dev/null 2>&1; } 2>"$0"', file, *command]


def build(launcher: Words, name: str) -> tuple[float, float]:
    """The CPU seconds of the build, and those of the launcher."""
    inner, outer = SCRATCH / f"{name}.inner", SCRATCH / f"{name}.outer"
    command = timed([*launcher, *timed([*ON_ONE_CPU, *sdk("build", "--no-incremental", name=name)], inner)], outer)
    subprocess.run([str(word) for word in command], check=True)
    own, whole = (sum(map(float, file.read_text().split())) for file in (inner, outer))
    return own, whole - own


def of_build() -> list[list[str]]:
    launchers: dict[str, Words] = {
        **{f"clrscope {flags}": [CLRSCOPE, "run", flags, "-o", RECORDING, "--"] for flags in FLAGS},
        "EventPipe": EVENT_PIPE}
    costs: dict[str, list[float]] = {name: [] for name in launchers}
    recorders: dict[str, list[float]] = {name: [] for name in launchers}
    with concurrent.futures.ThreadPoolExecutor() as pool:
        for turn in range(ROUNDS):
            for name, launcher in launchers.items():
                folders = ["one", "other"][::(-1) ** turn]
                (recorded, recorder), (plain, _) = pool.map(build, [launcher, []], folders)
                costs[name].append(100 * (recorded / plain - 1))
                recorders[name].append(100 * recorder / recorded)
    for trace in SCRATCH.glob("build-*.nettrace"):
        trace.unlink()
    return [["`dotnet build`", name, interval(costs[name], "%", 1), interval(recorders[name], "%", 1)]
            for name in launchers]


table("Cost on other people's programs", HEADS,
      [row for name, rows in {"garnet": of_garnet, "build": of_build}.items() if name in os.environ.get("ONLY", name)
       for row in rows()])
