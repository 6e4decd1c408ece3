"""Other people's programs, each with something to do."""
import contextlib
import json
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from common import BUILD, DOTNET, RUNTIME, SCRATCH, Words, run

EIGHT = next(BUILD.glob("runtimes/8.*.[1-9]*")) / "dotnet"
PORT = 17379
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
SCRIPT = """
$rows = @{}; 1..40000 | ForEach-Object { $rows["k$_"] = [pscustomobject]@{ N = $_; S = "v$($_ * 7)" } }
$rows.Values | Where-Object { $_.N % 3 -eq 0 } | Sort-Object S | Select-Object -First 3000 | ConvertTo-Json |
    ConvertFrom-Json | Measure-Object N -Sum
"""


def tool(name: str, version: str, pattern: str) -> Path:
    """A file of a dotnet tool, which is installed first if it is missing."""
    folder = BUILD / f"tools/{name}-{version}"
    if not folder.exists():
        run(["dotnet", "tool", "install", name, "--version", version, "--tool-path", folder])
    return next(folder.glob(f".store/**/{pattern}"))


def fantomas_assembly() -> Path:
    return tool("fantomas", "7.0.6", "fantomas.dll")


def fsharp_files(count: int = 4) -> Path:
    folder = SCRATCH / "fsharp"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(count):
        (folder / f"File{number}.fs").write_text(f"module File{number}\n" + "".join(map(PART.format, range(60))))
    return folder


def fantomas(host: Path = DOTNET, assembly: Path | None = None) -> Words:
    return [host, "--roll-forward", "Major", assembly or fantomas_assembly(), "--check", fsharp_files()]


def powershell(host: Path = DOTNET) -> Words:
    (SCRATCH / "script.ps1").write_text(SCRIPT)
    return [host, tool("PowerShell", "7.4.22" if host == EIGHT else "7.6.10", "unix/pwsh.dll"), "-NoProfile", "-File",
            SCRATCH / "script.ps1"]


def garnet(host: Path = DOTNET, port: int = PORT) -> Words:
    version, framework = ("2.1.2", "net8.0") if host == EIGHT else ("2.2.13", "net10.0")
    return [host, tool("garnet-server", version, f"{framework}/any/GarnetServer.dll"), "--bind", "127.0.0.1", "--port",
            port, "-m", "256m"]


@contextlib.contextmanager
def serving(command: Words) -> Iterator[int]:
    """The process id of Garnet, or of what has started it."""
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as server:
        try:
            time.sleep(3)
            yield server.pid
        finally:
            server.send_signal(signal.SIGTERM)


def load_garnet(commands: str, count: int, port: int = PORT) -> None:
    run(["redis-benchmark", "-p", port, "-n", count, "-r", 100_000, "-t", commands, "-P", 4, "-q"])


def sdk(*words: object, host: object = "dotnet", name: str = "tests") -> Words:
    """A command of the SDK, on a new project with one xUnit test."""
    folder = SCRATCH / f"{name}-{run([host, '--version']).strip()}"
    if not folder.exists():
        run([host, "new", "xunit", "-o", folder, "-n", "Tests", "--no-restore"])
        # It is no part of this repository's build.
        (folder / "Directory.Build.props").write_text("<Project/>")
        run([host, "build", folder, "--disable-build-servers"])
    return [host, *words, folder, "--no-restore", "--disable-build-servers"]


def fsharp_compiler() -> Words:
    return ["dotnet", "fsi", "--exec", fsharp_files(1) / "File0.fs"]


def fsharplint() -> Words:
    return [EIGHT, tool("dotnet-fsharplint", "0.27.2", "net8.0/any/dotnet-fsharplint.dll"), "lint",
            fsharp_files(1) / "File0.fs"]


def csharpier() -> Words:
    return [DOTNET, tool("csharpier", "1.4.0", "net10.0/any/CSharpier.dll"), "check", BUILD.parent / "tests/programs"]


def ilspy() -> Words:
    return [EIGHT, tool("ilspycmd", "9.1.0.7988", "ilspycmd.dll"), "--disable-updatecheck",
            RUNTIME / "System.Collections.Immutable.dll"]


def report_generator() -> Words:
    lines = "".join(f'<line number="{number}" hits="{number % 3}"/>' for number in range(1, 200))
    source = BUILD.parent / "tests/programs/Probe/Purposes.cs"
    classes = "".join(f'<class name="C{number}" filename="{source}"><methods/><lines>{lines}</lines></class>'
                      for number in range(600))
    (SCRATCH / "coverage.xml").write_text(
        f'<coverage><packages><package name="P"><classes>{classes}</classes></package></packages></coverage>')
    return [DOTNET, tool("dotnet-reportgenerator-globaltool", "5.6.0", "net10.0/any/ReportGenerator.dll"),
            f"-reports:{SCRATCH / 'coverage.xml'}", f"-targetdir:{SCRATCH / 'coverage'}"]


def nswag() -> Words:
    numbers = range(400)
    schemas = {f"T{number}": {"type": "object", "properties": {f"p{each}": {"type": "string"} for each in range(10)}}
               for number in numbers}
    paths = {f"/t{number}": {"get": {"operationId": f"T{number}_Get", "responses": {"200": {
        "description": "", "schema": {"$ref": f"#/definitions/T{number}"}}}}} for number in numbers}
    (SCRATCH / "api.json").write_text(json.dumps(
        {"swagger": "2.0", "info": {"title": "T", "version": "1"}, "paths": paths, "definitions": schemas}))
    return [DOTNET, tool("nswag.consolecore", "14.8.0", "net10.0/any/dotnet-nswag.dll"), "openapi2csclient",
            f"/input:{SCRATCH / 'api.json'}", f"/output:{SCRATCH / 'Client.cs'}"]


def quietly(command: Words) -> None:
    """The formatters fail if they would change a file."""
    subprocess.run([str(word) for word in command], capture_output=True, stdin=subprocess.DEVNULL, check=False)
