"""What clrscope leaves in and around a process, and what it finds there from an earlier release."""
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (CLRSCOPE, MAIN_PROFILER, PROBE, TROUBLES, ask, children_of, clrscope, dotnet, environment, finish,
                     leftovers, ready, record, wait_until)

OWN = {"PATH": os.environ["PATH"], "DOTNET_RichDebugInfo": "0", "CORECLR_ENABLE_NOTIFICATION_PROFILERS": "0"}


def variables_of_a_child(process):
    entries = ask(process, "child-variables").rstrip("\0\n").split("\0")
    return {name: value for name, value in (entry.split("=", 1) for entry in entries) if name != "PWD"}


@pytest.mark.also_on(8, end="killed")
@pytest.mark.parametrize("end", ["killed", "done"])
def test_children_after_the_recording_have_the_variables_from_before_it(runtime, end, out):
    # The shell ends at a signal, and the program outlives it.
    script = f'exec 3<&0; "{dotnet(runtime)}" "{TROUBLES}" variable=OWN=1 <&3 & wait'
    with ready(CLRSCOPE, "run", "-o", out, "--calls", "Nothing*", "--dump-on", "crash", "--", "sh", "-c", script,
               env=OWN) as run:
        (program,) = children_of(children_of(run.pid)[0])
        assert "CORECLR_NOTIFICATION_PROFILERS" in variables_of_a_child(run)
        run.send_signal(signal.SIGKILL if end == "killed" else signal.SIGTERM)
        run.wait(30)
        wait_until(lambda: leftovers(program)["threads"] == 0)
        assert variables_of_a_child(run) == {**OWN, "OWN": "1"}
        finish(run)


@pytest.mark.also_on(11)
def test_a_program_that_starts_after_the_recording_is_left_alone(runtime, out):
    done = clrscope("run", "-o", out, "--calls", "Nothing*", "--", "env", "-0", env=OWN, status=125)
    stale = dict(entry.split("=", 1) for entry in done.stdout.rstrip("\0").split("\0"))
    with ready(dotnet(runtime), TROUBLES, "variable=OWN=1", env=stale) as target:
        assert variables_of_a_child(target) == {**OWN, "OWN": "1"}
        clrscope("record", target.pid, "--calls", "Bank.Children.*", "-d", "100ms", "-o", out)


def test_a_killed_process_leaves_no_socket(runtime, tmp_path, out):
    with ready(dotnet(runtime), PROBE, "serve", env=environment(TMPDIR=tmp_path)) as target:
        record(target.pid, out, seconds=0.1)
        # The second recording must find the agent on its own.
        next(tmp_path.glob("dotnet-diagnostic-*")).unlink()
        assert record(target.pid, out, seconds=0.3).seconds("Probe.Burn.Spin") > 0
    assert list(tmp_path.glob("clrscope-*")) == []


def test_after_an_upgrade_the_new_agent_is_loaded_beside_the_old_library(runtime, tmp_path, out):
    """The process holds another library by the very path that the agent has now."""
    shutil.copy(CLRSCOPE, tmp_path)
    library = tmp_path / "libclrscope_agent.so"
    shutil.copy(MAIN_PROFILER["CORECLR_PROFILER_PATH"], library)
    with ready(dotnet(runtime), PROBE, "serve", stderr=subprocess.PIPE,
               env=environment(**{**MAIN_PROFILER, "CORECLR_PROFILER_PATH": library})) as target:
        library.unlink()
        shutil.copy(CLRSCOPE.with_name(library.name), library)
        for _ in range(2):
            assert record(target.pid, out, seconds=0.3, executable=tmp_path / "clrscope").seconds("Probe.Burn.Spin")
        mapped = [line.split(None, 5)[5] for line in Path(f"/proc/{target.pid}/maps").read_text().splitlines()
                  if "libclrscope" in line and " r-xp " in line]
        assert sorted(mapped) == [str(library), f"{library} (deleted)"]
        assert finish(target)[0] == 0
