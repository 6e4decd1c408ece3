"""How much of other people's programs is explained without symbols, and whether the advice for start-up helps."""
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from call_edges import PART, TOOL, VERSION
from common import BUILD, CLRSCOPE, DOTNET, RECORDING, RUNTIME, SCRATCH, Words, interval, our_stacks, report, run, table

ROUNDS = int(os.environ.get("ROUNDS", 7))
TOOLS = {"fantomas": VERSION, "garnet-server": "2.2.13", "PowerShell": "7.6.10"}
PORT = 17379
SCRIPT = """
$rows = @{}; 1..40000 | ForEach-Object { $rows["k$_"] = [pscustomobject]@{ N = $_; S = "v$($_ * 7)" } }
$rows.Values | Where-Object { $_.N % 3 -eq 0 } | Sort-Object S | Select-Object -First 3000 | ConvertTo-Json |
    ConvertFrom-Json | Measure-Object N -Sum
"""
TESTS = SCRATCH / "tests"
RECORD = [CLRSCOPE, "run", "--rate", 1000, "-o", RECORDING, "--"]


def tool(name: str, pattern: str) -> Path:
    folder = BUILD / "tools/.store" / name.lower()
    if not folder.exists():
        run(["dotnet", "tool", "install", name, "--version", TOOLS[name], "--tool-path", BUILD / "tools"])
    return next(folder.glob(f"**/{pattern}"))


def fantomas(runtime: Path, program: Path = TOOL) -> Words:
    tool("fantomas", "fantomas.dll")
    folder = SCRATCH / "fsharp"
    folder.mkdir(exist_ok=True)
    for number in range(4):
        (folder / f"File{number}.fs").write_text(f"module File{number}\n" + "".join(map(PART.format, range(60))))
    return [runtime, "--roll-forward", "Major", program, "--check", folder]


def powershell() -> Words:
    (SCRATCH / "script.ps1").write_text(SCRIPT)
    return [DOTNET, tool("PowerShell", "unix/pwsh.dll"), "-NoProfile", "-File", SCRATCH / "script.ps1"]


def quietly(command: Words) -> None:
    subprocess.run([str(word) for word in command], capture_output=True, check=False)


def garnet() -> None:
    program = tool("garnet-server", "any/GarnetServer.dll")
    server = [DOTNET, program, "--bind", "127.0.0.1", "--port", PORT, "-m", "256m"]
    with subprocess.Popen([str(word) for word in [*RECORD, *server]], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as recorder:
        time.sleep(3)
        run(["redis-benchmark", "-p", PORT, "-n", 100_000, "-r", 100_000, "-t", "set,get,lpush,zadd", "-P", 4, "-q"])
        recorder.send_signal(signal.SIGTERM)


def sdk(*words: object) -> None:
    if not TESTS.exists():
        run(["dotnet", "new", "xunit", "-o", TESTS, "--no-restore"])
        # It is no part of this repository's build.
        (TESTS / "Directory.Build.props").write_text("<Project/>")
        run(["dotnet", "restore", TESTS])
    run([*RECORD, "dotnet", *words, TESTS, "--no-restore", "--disable-build-servers"])


def unexplained() -> float:
    """A named function under `[runtime] other` counts too, since the system's libraries may have symbols here."""
    stacks = our_stacks("--process", "*")

    def is_open(frames: list[str]) -> bool:
        return frames[-1].endswith("!?") or frames[-1] in ("[stub] other", "[unknown]") or "[runtime] other" in frames
    return 100 * sum(weight for frames, weight in stacks if is_open(frames)) / sum(weight for _, weight in stacks)


def explained() -> None:
    eight = next(BUILD.glob("runtimes/8.*.[1-9]*")) / "dotnet"
    programs: dict[str, Callable[[], None]] = {
        "fantomas on .NET 8": lambda: quietly([*RECORD, *fantomas(eight)]),
        "fantomas": lambda: quietly([*RECORD, *fantomas(DOTNET)]),
        "Garnet": garnet,
        "PowerShell": lambda: quietly([*RECORD, *powershell()]),
        "`dotnet build`": lambda: sdk("build", "--no-incremental"),
        "`dotnet test`": lambda: sdk("test", "--no-build"),
    }
    rows = []
    for name, record in programs.items():
        record()
        rows.append([name, f"{report('--process', '*')['samples']:,}", f"{unexplained():.1f}%"])
    table("CPU time with neither a name nor a purpose", ["Program", "Samples", "Share"], rows)


def tiers() -> None:
    """With these settings the runtime compiles all but a few methods in one way."""
    settings = {"optimised": ["DOTNET_TieredCompilation=0"],
                "unoptimised": ["DOTNET_TieredCompilation=0", "DOTNET_JITMinOpts=1"]}
    rows = []
    for tier, variables in settings.items():
        quietly([*RECORD, "env", "DOTNET_ReadyToRun=0", *variables, *powershell()])
        times = report()["code_tiers"]
        rows.append([tier, f"{100 * times[tier] / sum(times.values()):.1f}%"])
    table("Tiers of PowerShell", ["The JIT is told to make code", "Time with that tier"], rows)


def precompiled_fantomas() -> Path:
    folder, project = SCRATCH / "precompiled", SCRATCH / "crossgen"
    project.mkdir(exist_ok=True)
    version, package = DOTNET.parent.name, "microsoft.netcore.app.crossgen2.linux-x64"
    (project / "Directory.Build.props").write_text("<Project/>")
    (project / "get.csproj").write_text(
        '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup>'
        f'<ItemGroup><PackageDownload Include="{package}" Version="[{version}]"/></ItemGroup></Project>')
    run(["dotnet", "restore", project, "--packages", project / "packages"])
    compiler = project / "packages" / package / version / "tools/crossgen2"
    compiler.chmod(0o755)
    shutil.copytree(TOOL.parent, folder, dirs_exist_ok=True)
    for assembly in TOOL.parent.glob("[Ff]*.dll"):
        run([compiler, assembly, "-O", "-o", folder / assembly.name, "-r", TOOL.parent / "*.dll",
             "-r", RUNTIME / "*.dll"])
    return folder / TOOL.name


def cpu_of(command: Words) -> float:
    before = os.times()
    quietly(command)
    return sum(os.times()[2:4]) - sum(before[2:4])


def advice() -> None:
    trials = {
        "PowerShell, `TieredPGO` off": (powershell(), ["env", "DOTNET_TieredPGO=0", *powershell()]),
        "fantomas, ReadyToRun": (fantomas(DOTNET), fantomas(DOTNET, precompiled_fantomas())),
    }
    table("Advice", ["Change", "CPU time"], [
        [name, interval([cpu_of(after) / cpu_of(before) for _ in range(ROUNDS)], "×")]
        for name, (before, after) in trials.items()])


if __name__ == "__main__":
    explained()
    tiers()
    advice()
