"""Processes in unusual states are recorded, or the true cause is named."""
import contextlib
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
from harness import (MAIN_PROFILER, PROBE, TROUBLES, Recording, ask, clrscope, dotnet, environment, finish, ready,
                     record, started, wait_until)
from heaps import Heap, runtime_folder
from watching import checks_of, watching


def assert_named(cause, pid, out):
    assert cause in clrscope("record", pid, "-d", "1s", "-o", out, status=1).stderr
    assert cause in checks_of(pid, status=1)["record, watch"]["detail"]


def assert_recorded(pid, out, seconds=0.3):
    assert record(pid, out, seconds=seconds).seconds("Probe.Burn.Spin") > 0


@contextlib.contextmanager
def waiting(runtime, folder, **variables):
    with started(dotnet(runtime), PROBE, "serve", env=environment(TMPDIR=folder, **variables)) as target:
        wait_until(lambda: list(folder.glob("dotnet-diagnostic-*")))
        yield target


@pytest.mark.also_on(8, port="default")
@pytest.mark.parametrize("port", ["default", "other"])
def test_record_starts_a_process_that_waits_for_a_tool(runtime, port, tmp_path, out):
    variables = {"DOTNET_DefaultDiagnosticPortSuspend": 1} if port == "default" else {
        "DOTNET_DiagnosticPorts": tmp_path / "port"}
    with waiting(runtime, tmp_path, **variables) as target:
        check = checks_of(target.pid)["record, watch"]
        assert check["works"] == "yes" and "waiting for a diagnostic tool" in check["detail"]
        assert "has not started yet" in Heap(target.pid).run("stats", status=1).stderr
        assert_recorded(target.pid, out, seconds=2)
        assert finish(target)[0] == 0
    assert not (tmp_path / "port").exists()


def test_a_process_that_waits_for_another_tool_is_left_to_it(runtime, tmp_path, out):
    with socket.socket(socket.AF_UNIX) as tool:
        tool.bind(str(tmp_path / "port"))
        tool.listen()
        with waiting(runtime, tmp_path, DOTNET_DiagnosticPorts=tmp_path / "port") as target:
            assert f"wait for a diagnostic tool at {tmp_path}/port" in clrscope("record", target.pid, "-o", out,
                                                                                status=1).stderr
    assert (tmp_path / "port").is_socket()


def test_watch_starts_no_process(runtime, tmp_path):
    with waiting(runtime, tmp_path, DOTNET_DefaultDiagnosticPortSuspend=1) as target:
        with watching(tmp_path / "window", target.pid, "-d", "1s") as watch:
            assert watch.process.wait(30) == 0
        assert "libclrjit" not in Path(f"/proc/{target.pid}/maps").read_text() and not watch.segments()


@pytest.mark.parametrize("length", [85, 93, 100, 300])
def test_a_long_tmpdir(runtime, length, tmp_path_factory, out):
    folder = Path(f"{tmp_path_factory.mktemp('t')}/{('x' * 110 + '/') * 3}"[:length])
    folder.mkdir(parents=True)
    with ready(dotnet(runtime), PROBE, "serve", env=environment(TMPDIR=folder)) as target:
        # Past that, the runtime makes no socket.
        if length > 93:
            assert_named("TMPDIR is too long", target.pid, out)
        else:
            assert checks_of(target.pid)["record, watch"]["works"] == "yes"
            for _ in range(2):
                assert_recorded(target.pid, out)


def test_clrscope_is_short_of_descriptors(newest, out):
    few = ["prlimit", "--nofile=8"]
    with ready(newest, PROBE, "serve") as target:
        for words, status in ((["record", target.pid, "-o", out], 1), (["doctor", target.pid], 1),
                              (["run", "-o", out, "--", "true"], 125)):
            assert "too few file descriptors" in clrscope(*words, prefix=few, status=status).stderr
        assert record(target.pid, out, seconds=0.3, prefix=["prlimit", "--nofile=8:1000"]).seconds("Probe.Burn.Spin")


def cpu_ticks_of(pid, thread):
    [task] = [task for task in Path(f"/proc/{pid}/task").iterdir() if (task / "comm").read_text() == thread + "\n"]
    return sum(map(int, (task / "stat").read_text().rsplit(")", 1)[1].split()[11:13]))


@pytest.mark.parametrize("left", [0, 3])
def test_the_process_is_short_of_descriptors(newest, left, out):
    with ready(newest, TROUBLES, env=environment(DOTNET_TieredCompilation=0)) as target:
        assert ask(target) == "done\n"  # from here on it opens nothing
        taken = set(map(int, os.listdir(f"/proc/{target.pid}/fd")))
        limit = [number for number in range(1000) if number not in taken][left]
        subprocess.run(["prlimit", "--pid", str(target.pid), f"--nofile={limit}:"], check=True)
        assert_named("too few file descriptors", target.pid, out)
        # A connection that it cannot accept would keep this thread busy for ever.
        before = cpu_ticks_of(target.pid, ".NET EventPipe")
        time.sleep(0.3)
        assert cpu_ticks_of(target.pid, ".NET EventPipe") == before
        subprocess.run(["prlimit", "--pid", str(target.pid), "--nofile=1000:"], check=True)
        record(target.pid, out, seconds=0.1)


@pytest.mark.parametrize("runs", [False, True])
def test_under_a_debugger(newest, runs, out):
    with ready(newest, PROBE, "serve") as target, started(
            "gdb", "-nx", "-q", "-readnever", "-iex", "set auto-solib-add off", "-p", target.pid,
            stderr=subprocess.DEVNULL) as debugger:
        line = ask(debugger, ("continue &\n" if runs else "") + "echo attached\\n")
        while "attached" not in line:
            line = debugger.stdout.readline()
            assert line
        assert_named(f"traced by gdb (pid {debugger.pid})", target.pid, out)
        assert f"gdb (pid {debugger.pid})" in Heap(target.pid).run("stats", status=1).stderr
        assert checks_of(target.pid, status=1)["snapshot, heap"]["works"] == "no"


@pytest.mark.also_on(9, update="replaced")
@pytest.mark.parametrize("update", ["deleted", "replaced"])
def test_a_runtime_that_an_update_has_removed(runtime, update, tmp_path, out):
    installed = tmp_path / "dotnet"
    shutil.copytree(dotnet(runtime).parent, installed, ignore=shutil.ignore_patterns("*AspNetCore*"))
    own = installed / "shared/Microsoft.NETCore.App" / runtime
    with ready(installed / "dotnet", PROBE, "serve") as target:
        shutil.rmtree(installed)
        if update == "replaced":
            shutil.copytree(runtime_folder(os.environ["CLRSCOPE_TEST_OLD_RUNTIME"]), own)
        alone = {"env": {"PATH": "", "HOME": "/nonexistent"}}
        checks = checks_of(target.pid, **alone)
        assert checks["record, watch"]["works"] == "yes" and "as by an update" in checks["snapshot, heap"]["detail"]
        recording = record(target.pid, out, "--all", seconds=0.5)
        assert recording.seconds("Probe.Burn.Spin") > 0 and recording.report()["truncated"] == 0
        assert recording.seconds("System.Threading.Thread.Sleep", "--metric", "wall") > 0
        assert Heap(target.pid, "--runtime", runtime_folder(runtime)).json("stats")["objects"] > 100
        clrscope("dump", "capture", target.pid, "-o", tmp_path / "core", **alone)
        assert Heap(tmp_path / "core", "--runtime", runtime_folder(runtime)).json("stats")["objects"] > 100
        (tmp_path / "core").unlink()
        assert finish(target)[0] == 0
    shutil.rmtree(installed, ignore_errors=True)


@pytest.mark.also_on(8, 9, 11)
def test_beside_a_main_profiler_that_has_declined(runtime, out):
    declining = environment(**MAIN_PROFILER, MAIN_PROFILER_DECLINES=1)
    clrscope("run", "--exceptions", "-o", out, "--", dotnet(runtime), PROBE, "faults", 0.1, env=declining)
    assert Recording(out).report("--metric", "exceptions")["total"] > 0
    with ready(dotnet(runtime), PROBE, "serve", env=declining) as target:
        assert_recorded(target.pid, out)
