"""Runs clrscope.exe and the Windows runtime under Wine."""
import functools
import subprocess
from pathlib import Path

from harness import BUILD, clrscope, environment, output_of

EXECUTABLE = BUILD / "windows/clrscope.exe"
VARIABLES = {"WINEPREFIX": BUILD / "wine", "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree=b;mshtml=;winedbg.exe=",
             "LC_ALL": "C.UTF-8", "DISPLAY": "", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": 1}


@functools.cache
def wine_environment():
    variables = {name: value for name, value in environment(**VARIABLES).items() if name != "DOTNET_ROOT"}
    # Wine's own processes would keep the pipes of the first command open.
    for command in ["wineserver", "--persistent=10"], ["wine", "winecfg", "-v", "win10"]:
        VARIABLES["WINEPREFIX"].mkdir(exist_ok=True)
        subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL)
    return variables


def on_windows(word):
    return "Z:" + str(word).replace("/", "\\") if isinstance(word, Path) and word.is_absolute() else word


def wine(*command, **options):
    return output_of("timeout", 120, "wine", *map(on_windows, command), env=wine_environment(), **options)


def clrscope_exe(*arguments, variables=None, **options):
    return clrscope(*map(on_windows, arguments), prefix=["wine"], executable=EXECUTABLE,
                    env=wine_environment() | (variables or {}), **options)


def root_of(version):
    return BUILD / "runtimes" / f"{version}-windows"


def write_minidump(version, path, *command, crash=None):
    line = subprocess.list2cmdline(map(on_windows, [root_of(version) / "dotnet.exe", *command]))
    wine(root_of(version) / "write_minidump.exe", path, line, *[f"crash={crash}"] * (crash is not None))
    return path
