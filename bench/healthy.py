"""The findings on healthy programs by other people. It fails if one of them claims a fault."""
import sys
from collections.abc import Callable

import programs
from common import CLRSCOPE, RECORDING, Words, ours, report, table

# These state a share of the time, which is true of healthy programs too.
STATEMENTS = {"jit-heavy", "gc-heavy", "gc-pauses"}
BATCHES: dict[str, Callable[[], Words]] = {
    "fantomas": programs.fantomas,
    "PowerShell": programs.powershell,
    "`dotnet build`": lambda: programs.sdk("build", "--no-incremental"),
    "`dotnet test`": lambda: programs.sdk("test", "--no-build"),
    "F# Interactive": programs.fsharp_compiler,
    "FSharpLint": programs.fsharplint,
    "CSharpier": programs.csharpier,
    "ILSpy": programs.ilspy,
    "ReportGenerator": programs.report_generator,
    "NSwag": programs.nswag,
}
EVERYTHING: Words = ["--all", "--nativemem"]


def row_of(name: str) -> list[str]:
    first = report("--process", "*")
    assert first["total"] > 1e9, f"{name} has hardly run"
    findings = {each["kind"]: each["message"] for metric in first["recording"]["metrics"]
                for each in report("--process", "*", "--metric", metric)["findings"] if each["about"] == "program"}
    for kind in findings.keys() - STATEMENTS:
        print(f"{name}: {findings[kind]}", file=sys.stderr)
    return [name, f"{first['recording']['duration_seconds']:.1f} s", ", ".join(sorted(findings.keys() & STATEMENTS)),
            ", ".join(sorted(findings.keys() - STATEMENTS)) or "none"]


def main() -> None:
    rows = []
    for name, command in BATCHES.items():
        RECORDING.unlink(missing_ok=True)
        programs.quietly([CLRSCOPE, "run", *EVERYTHING, "-o", RECORDING, "--", *command()])
        rows.append(row_of(name))
    with programs.serving(programs.garnet()) as pid, ours(pid, *EVERYTHING):
        programs.load_garnet("set,get,sadd,hset,zadd", 300_000)
    rows.append(row_of("Garnet, attached under load"))
    table("Findings on healthy programs", ["Program", "Recorded", "Shares of time", "Faults"], rows)
    sys.exit(any(row[-1] != "none" for row in rows))


main()
