"""Runs tests of Linux with clrscope.exe and the Windows runtimes, under Wine.

    on_windows.py VERSIONS [PYTEST_ARGUMENT...]

Without such arguments it runs those in on_windows.txt.
"""
import shutil
import subprocess
import sys
from pathlib import Path

from harness import ROOT, started
from wine import EXECUTABLE, VARIABLES, wine_environment

HERE = Path(__file__).parent


def run(versions, arguments, **more):
    launcher = EXECUTABLE.with_suffix("")
    variables = wine_environment() | {"CLRSCOPE": str(launcher), "CLRSCOPE_TEST_FULL": "1",
                                      "CLRSCOPE_TEST_RUNTIMES": " ".join(f"{each}-windows" for each in versions)}
    variables |= more
    launcher.unlink(missing_ok=True)
    launcher.symlink_to(ROOT / "tests/programs/windows/as_on_linux.sh")
    shutil.rmtree(VARIABLES["WINEPREFIX"] / "ids", ignore_errors=True)
    (VARIABLES["WINEPREFIX"] / "ids").mkdir()
    # It keeps Wine's own processes there.
    with started("wine", "cmd", env=variables, stdout=subprocess.DEVNULL):
        return subprocess.run([sys.executable, "-m", "pytest", "-q", *arguments], cwd=HERE, env=variables).returncode


def listed(marks):
    lines = (HERE / "on_windows.txt").read_text().splitlines()
    return [line[2:] for line in lines if line[:1] in marks]


if __name__ == "__main__":
    runtimes = sys.argv[1].split()
    if sys.argv[2:]:
        sys.exit(run(runtimes, sys.argv[2:]))
    sys.exit(max(run(runtimes[-1:], listed(("+", "-"))), run(runtimes[:-1], listed(("+",))),
                 run(runtimes[-1:], listed(("q",)), WINDOWS_QUICKER="1")))
