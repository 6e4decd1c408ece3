"""How much of other people's programs is explained without symbols, and whether the advice for start-up helps."""
import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import CLRSCOPE, DOTNET, RECORDING, RUNTIME, SCRATCH, Words, interval, our_stacks, report, run, table
from programs import EIGHT, fantomas, fantomas_assembly, garnet, load_garnet, powershell, quietly, sdk, serving

ROUNDS = int(os.environ.get("ROUNDS", 11))
# The `dotnet` of a .NET 8 SDK.
SDK_8 = os.environ.get("SDK_8")
RECORD = [CLRSCOPE, "run", "--rate", 1000, "-o", RECORDING, "--"]


def record_garnet(host: Path) -> None:
    with serving([*RECORD, *garnet(host)]):
        load_garnet("set,get,lpush,zadd", 100_000)


def unexplained() -> float:
    """A named function under `[runtime] other` counts too, since the system's libraries may have symbols here."""
    stacks = our_stacks("--process", "*")

    def is_open(frames: list[str]) -> bool:
        return frames[-1].endswith("!?") or frames[-1] in ("[stub] other", "[unknown]") or "[runtime] other" in frames
    return 100 * sum(weight for frames, weight in stacks if is_open(frames)) / sum(weight for _, weight in stacks)


def share_on(record: Callable[[], object]) -> str:
    record()
    return f"{unexplained():.1f}% of {report('--process', '*')['samples']:,}"


def explained() -> None:
    columns = []
    for host, own_sdk in ((EIGHT, SDK_8), (DOTNET, "dotnet")):
        columns.append([share_on(partial(quietly, [*RECORD, *fantomas(host)])), share_on(partial(record_garnet, host)),
                        share_on(partial(run, [*RECORD, *powershell(host)]))])
        columns[-1] += [share_on(partial(run, [*RECORD, *sdk(*words, host=own_sdk)])) if own_sdk
                        else "skipped: set SDK_8" for words in (("build", "--no-incremental"), ("test", "--no-build"))]
    table("Samples with neither a name nor a purpose", ["Program", ".NET 8", ".NET 10"],
          list(zip(["fantomas", "Garnet", "PowerShell", "`dotnet build`", "`dotnet test`"], *columns)))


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
    original = fantomas_assembly()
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
    shutil.copytree(original.parent, folder, dirs_exist_ok=True)
    for assembly in original.parent.glob("[Ff]*.dll"):
        run([compiler, assembly, "-O", "-o", folder / assembly.name, "-r", original.parent / "*.dll",
             "-r", RUNTIME / "*.dll"])
    return folder / original.name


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
