"""`gc-run` as a launcher, and clrscope's other commands on what it has started."""
import json
import os
import resource
import shutil
import signal
import subprocess

import pytest
from collector import collections_of, gc_run, unwrapped
from harness import (BUILD, CLRSCOPE, COLLECTED, TROUBLES, Recording, ask, children_of, clrscope, dotnet, finish,
                     ready, recording_of)


@pytest.mark.also_on(8, mode="collect")
@pytest.mark.also_on(9, mode="none")
@pytest.mark.also_on(11, mode="check")
@pytest.mark.parametrize("mode", ["collect", "check", "none"])
def test_it_confirms_the_collector_and_passes_the_status_on(mode, runtime):
    done = gc_run(mode, runtime, "exit", 7, status=7)
    assert done.stdout == "7\n"
    assert f"ran on .NET {runtime.split('.')[0]} in {mode} mode: " in done.stderr


def test_a_killed_program_still_has_its_summary(newest):
    with ready(CLRSCOPE, "gc-run", "--", newest, COLLECTED, "wait", 10, stderr=subprocess.PIPE) as run:
        count = int(ask(run))
        os.kill(children_of(run.pid)[0], signal.SIGKILL)
        _, messages = run.communicate(timeout=30)
    assert run.returncode == 128 + signal.SIGKILL
    assert collections_of(messages) == count > 0


def test_a_script_with_two_programs(newest):
    done = clrscope("gc-run", "--mode", "check", "--", "sh", "-c",
                    f"ulimit -c 0; {newest} {COLLECTED} bug overrun; {newest} {COLLECTED} exit 0")
    assert done.stderr.count("ran on .NET") == 2 and "a memory bug ended 1 process" in done.stderr


def test_a_command_without_dotnet():
    assert "started no .NET process that loaded clrscope's GC" in clrscope("gc-run", "--", "true", status=125).stderr
    assert "cannot start" in clrscope("gc-run", "--", "/no/such/program", status=125).stderr


@pytest.mark.also_on(8)
def test_a_silent_fall_back_to_the_stock_collector_is_a_failure(runtime):
    done = clrscope("gc-run", "--", "env", "-u", "DOTNET_GCName", "-u", "DOTNET_GCPath", dotnet(runtime), COLLECTED,
                    "exit", 0, status=125)
    assert "loaded .NET but not clrscope's GC" in done.stderr


def test_an_unknown_runtime_is_refused():
    version = os.environ["CLRSCOPE_TEST_OLD_RUNTIME"]
    done = clrscope("gc-run", "--", dotnet(version), BUILD / "dotnet/bin/Old/release/Old.dll", status=125)
    assert "does not know its runtime" in done.stderr and version in done.stderr and ".NET 8 to 11" in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("options, text", [
    (["--mode", "fast"], "not in {collect,check,none}"), (["--interval", "often"], "not a size"),
    (["--heap-limit", "1KB"], "less than"), (["--mode", "none", "--verify"], "has none"),
    (["--no-timer"], "only check mode"), (["dotnet"], "clrscope gc-run -- dotnet App.dll")])
def test_wrong_usage(options, text):
    assert text in clrscope("gc-run", *options, "--", "true", status=2).stderr


@pytest.mark.also_on(8, 9, 11)
def test_from_a_folder_with_a_space(runtime, tmp_path):
    folder = tmp_path / "my tools"
    folder.mkdir()
    for file in (CLRSCOPE, CLRSCOPE.parent / "libclrscope_gc.so"):
        shutil.copy(file, folder)
    assert "in collect mode" in gc_run("collect", runtime, "exit", 0, executable=folder / "clrscope").stderr


@pytest.mark.parametrize("mode", ["collect", "check"])
def test_under_a_limit_on_addresses(mode, newest):
    limit = resource.getrlimit(resource.RLIMIT_AS)[1]
    done = clrscope("gc-run", "--mode", mode, "--", "prlimit", f"--as={24 << 30}:{limit}", newest, COLLECTED,
                    "plugins", 1)
    assert json.loads(done.stdout)["unloaded"] == 1


def test_a_deadlock_is_diagnosed(newest):
    with ready(CLRSCOPE, "gc-run", "--", newest, TROUBLES, "deadlock=monitor") as run:
        target = children_of(run.pid)[0]
        try:
            found = json.loads(clrscope("dump", "analyze", target, "--json").stdout)
        finally:
            os.kill(target, signal.SIGKILL)
    assert [finding["kind"] for finding in found["findings"]] == ["deadlock"]


@pytest.mark.parametrize("mode", ["collect", "check"])
def test_it_can_be_profiled_but_its_heap_not_read(mode, newest, out):
    with ready(CLRSCOPE, "gc-run", "--mode", mode, "--", newest, COLLECTED, "wait", 10) as run:
        target = children_of(run.pid)[0]
        with recording_of(target, out, "--rate", 5000):
            for _ in range(10 if mode == "collect" else 1):
                ask(run)
        assert Recording(out).seconds("Collected.Garbage.Make") > 0
        assert "gc-run" in unwrapped(clrscope("heap", "stats", target, status=1).stderr)
        assert "gc-run" in clrscope("record", target, "--alloc", "-d", "1s", "-o", out, status=1).stderr
        assert finish(run)[0] == 0
