"""What the dump tests share: planted troubles, and ways to read them."""
import resource
import subprocess
from pathlib import Path

import pytest
from harness import DUMP_PEER, ROOT, TROUBLES, clrscope, dotnet, environment, ready
from heaps import Reader, core, runtime_folder

# A crash leaves no core but the one that is asked for.
NO_CORE = ["prlimit", "--core=0"]


def troubled(version, *parts, prefix=(), **variables):
    return ready(*prefix, dotnet(version), TROUBLES, *parts, env=environment(**variables))


def line_of(file, remark):
    """The number of the line of the test program that ends with this comment."""
    lines = (ROOT / "tests/programs/Troubles" / file).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"// line of the {remark}")]
    return number


def place_of(file, remark):
    return f"({file}:{line_of(file, remark)})"


class Dump(Reader):
    group = "dump"

    def whole(self, command, *arguments):
        """Nothing may be missing from it."""
        answer = self.json(command, *arguments)
        assert not answer["findings"]
        return answer

    def findings(self, **more):
        return self.json("analyze", **more)["findings"]

    def thread(self, name):
        [thread] = self.whole("threads", name)["threads"]
        return thread


def of_file(version, path):
    return Dump(path, "--runtime", runtime_folder(version))


def taken_by_runtime(version, pid, path, kind="--withheap"):
    return of_file(version, core(version, pid, path, kind).target)


def captured(version, pid, path):
    clrscope("dump", "capture", pid, "-o", path)
    return of_file(version, path)


def core_for_every_view(version, folder):
    with troubled(version, "locks", "deadlock=monitor", "errors", "awaits", "frames") as target:
        return captured(version, target.pid, folder / "core")


def crashed(version, kind, folder, writer="createdump", host_options=(), **more):
    """The core of a planted crash."""
    # Any value of the variable, 0 too, overrides a limit in the settings file.
    variables = ({} if host_options else {"DOTNET_GCHeapHardLimit": "4000000"}) | more
    if writer == "createdump":
        variables |= {"DOTNET_DbgEnableMiniDump": 1, "DOTNET_DbgMiniDumpName": folder / "core"}
    elif (not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core")
          or resource.getrlimit(resource.RLIMIT_CORE)[1] != resource.RLIM_INFINITY):
        pytest.skip("this system does not write cores into the working folder")
    limit = NO_CORE if writer == "createdump" else ["prlimit", "--core=unlimited"]
    done = subprocess.run([*limit, dotnet(version), *host_options, TROUBLES, f"crash={kind}"],
                          env=environment(**variables), cwd=folder, capture_output=True, stdin=subprocess.DEVNULL,
                          timeout=120)
    assert done.returncode < 0
    return of_file(version, next(folder.glob("core*")))


def ask_peer(dump, *commands):
    words = [word for command in ("setsymbolserver -disable", *commands, "exit") for word in ("-c", command)]
    return subprocess.run([DUMP_PEER, "analyze", dump.target, *words], capture_output=True, text=True, check=True,
                          stdin=subprocess.DEVNULL).stdout


def about_the_program(findings):
    return [finding for finding in findings if finding["about"] == "program"]


def names_of(frames, kind="managed"):
    return [frame["name"] for frame in frames if frame["kind"] == kind]
