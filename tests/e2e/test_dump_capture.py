"""Taking dumps: on request, on a trigger, and inside a debugger."""
import os
import shutil
import signal
import subprocess
import time

import pytest
from dumps import NO_CORE, Dump, captured, crashed, of_file, place_of, troubled
from filtered import refusing
from harness import (CLRSCOPE, ON_WINDOWS, TROUBLES, ask, clrscope, dotnet, environment, finish, kinds_of, ready,
                     started, wait_until)
from heaps import HELD, Heap, all_children, planted, runtime_folder, stopped_threads

PTRACE = 101


@pytest.mark.also_on(8)
def test_a_captured_core_holds_the_heap(runtime, tmp_path):
    with planted(runtime, "store", "roots", "collecting=compacting") as target:
        message = clrscope("dump", "capture", target.pid, cwd=tmp_path).stderr
        assert "was stopped for" in message and "secret" in message
        assert "cannot write" in clrscope("dump", "capture", target.pid, "-o", tmp_path / "no/core", status=1).stderr
        assert finish(target)[0] == 0
    [path] = tmp_path.iterdir()
    assert path.stat().st_mode & 0o777 == 0o600
    assert Heap(path, "--runtime", runtime_folder(runtime)).held() == HELD
    path.unlink()


def check_cores(runtime, pid, path, count):
    for _ in range(count):
        clrscope("dump", "capture", pid, "-o", path)
        assert Heap(path, "--runtime", runtime_folder(runtime)).held() == HELD
        path.unlink()


@pytest.mark.also_on(9, background=1)
@pytest.mark.parametrize("background", [0, 1])
def test_an_array_that_is_being_cleared_is_no_damage(runtime, background, tmp_path):
    with planted(runtime, "roots", "clearing", DOTNET_gcConcurrent=background) as target:
        check_cores(runtime, target.pid, tmp_path / "core", 4)


@pytest.mark.soak
@pytest.mark.one_runtime
def test_a_thread_that_allocates_leaves_no_damage_at_any_moment(runtime, tmp_path):
    with planted(runtime, "store", "roots", "collecting=background") as target:
        check_cores(runtime, target.pid, tmp_path / "core", 200)


@pytest.mark.slow
def test_without_the_right_to_trace_the_runtime_is_asked(runtime, tmp_path):
    with troubled(runtime, "deadlock=monitor", TMPDIR=tmp_path) as target:
        done = Dump(target.pid).run("analyze", prefix=refusing(PTRACE))
        assert "Deadlock of 2 threads" in done.stdout and "its runtime has written a dump" in done.stderr
        clrscope("dump", "capture", target.pid, "-o", tmp_path / "core", prefix=refusing(PTRACE))
        assert finish(target)[0] == 0
    assert kinds_of(of_file(runtime, tmp_path / "core").json("analyze")) == ["deadlock"]
    assert os.listdir(tmp_path) == ["core"]
    (tmp_path / "core").unlink()
    with troubled(runtime, DOTNET_EnableDiagnostics=0) as target:
        assert "CAP_SYS_PTRACE" in Dump(target.pid).run("threads", prefix=refusing(PTRACE), status=1).stderr


@pytest.mark.root
def test_as_an_ordinary_user_and_across_namespaces(public):
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    program = [public / "runtime/dotnet", public / "troubles/Troubles.dll", "deadlock=mixed"]
    with ready(*as_nobody, *program) as target:
        assert kinds_of(Dump(target.pid).json("analyze", prefix=as_nobody, executable=public / "clrscope")) == [
            "deadlock"]
    with ready("unshare", "--pid", "--mount", "--fork", "--mount-proc", "--kill-child", *program) as outer:
        [finding] = Dump(all_children(outer.pid)[0]).findings()
    assert sorted(finding["threads"]) == ["Auditor", "Teller"]
    assert place_of("Deadlocks.cs", "wait") in finding["message"]


@pytest.mark.parametrize("command", ["locks", "capture"])
def test_killing_clrscope_at_any_moment_leaves_the_target_running(runtime, command, tmp_path):
    with troubled(runtime, "healthy", "forest=1000000") as target:
        for step in range(8):
            with started(CLRSCOPE, "dump", command, target.pid, cwd=tmp_path, stderr=subprocess.DEVNULL):
                time.sleep(0.004 * step * step)
            wait_until(lambda: not stopped_threads(target.pid))
            assert ask(target) == "done\n"
        assert finish(target)[0] == 0
    shutil.rmtree(tmp_path)


def run_with(runtime, folder, triggers, *parts, **more):
    """Gives what clrscope said, and the kinds of the dumps that it took."""
    options = [word for trigger in triggers for word in ("--dump-on", trigger)]
    done = clrscope("run", *options, "--", dotnet(runtime), TROUBLES, *parts, cwd=folder, prefix=NO_CORE,
                    env=environment(DOTNET_GCHeapHardLimit="20000000"), **more)
    cores = list(folder.glob("*.dmp" if ON_WINDOWS else "*.core"))
    assert all(path.stat().st_mode & 0o777 == (0o700 if ON_WINDOWS else 0o600) for path in cores)
    assert len(os.listdir(folder)) == len(cores) + 1
    for path in cores:
        path.unlink()
    assert done.stdout in ("", "ready\n")
    return " ".join(done.stderr.split()), sorted(path.stem.split("-")[-1] for path in cores)


@pytest.mark.also_on(8, plant="unhandled")
@pytest.mark.also_on(9, plant="native")
@pytest.mark.also_on(11, plant="overflow")
@pytest.mark.parametrize("plant, words, ending", [
    ("unhandled", "was not handled: Bank.OverdraftException", signal.SIGABRT),
    ("native", "0xbeef0000", signal.SIGSEGV),
    ("overflow", "The stack of 'Teller'", signal.SIGABRT)])
def test_dump_on_a_crash(runtime, plant, words, ending, tmp_path):
    text, kinds = run_with(runtime, tmp_path, ["crash"], f"crash={plant}", status=128 + ending)
    if plant == "overflow" and runtime.startswith("8.") and "FAILED No such process" in text:
        pytest.skip(".NET 8's createdump gave up, as the thread that prints the overflow ended meanwhile")
    assert kinds == ["crash"] and words in text


@pytest.mark.also_on(11)
def test_dump_on_an_exception(runtime, tmp_path):
    text, kinds = run_with(runtime, tmp_path, ["exception:OverdraftException", "crash"], "throw")
    assert kinds == ["exception"]
    place = place_of("Crashes.cs", "throw")
    assert f'threw in Bank.Crashes.Withdraw {place}: Bank.OverdraftException ("Card 1")' in text


@pytest.mark.also_on(8)
def test_a_dump_at_the_throw_says_what_was_null(runtime, tmp_path):
    text, _ = run_with(runtime, tmp_path, ["exception:NullReferenceException"], "crash=reference",
                       status=128 + signal.SIGABRT)
    assert "because `loan.Client.Home` was null" in text


def test_dump_on_memory(runtime, tmp_path):
    text, kinds = run_with(runtime, tmp_path, ["memory:150MB"], "hoard=300")
    assert kinds == ["memory"] and "most of all System.Int64[]" in text


def test_no_dump_without_its_trigger(runtime, tmp_path):
    assert run_with(runtime, tmp_path, ["crash", "exception:TimeoutException", "memory:2GB"], "throw")[1] == []
    assert "is no trigger" in clrscope("run", "--dump-on", "memory:lots", "--", "true", status=2).stderr


def in_lldb(start, *commands):
    extension = CLRSCOPE.parent / "clrscope_lldb.py"
    words = [word for command in (f"command script import {extension}", *commands) for word in ("-o", command)]
    done = subprocess.run(["lldb-19", "--no-lldbinit", "--batch", *map(str, start), *words], capture_output=True,
                          text=True, stdin=subprocess.DEVNULL, timeout=120, env=environment(DEBUGINFOD_URLS=""))
    assert done.returncode in (0, 1), done.stderr  # 1 after a command that has failed
    return " ".join((done.stdout + done.stderr).split())


@pytest.mark.one_runtime
def test_lldb_on_a_process(runtime):
    with troubled(runtime, "deadlock=mixed") as target:
        text = in_lldb(["-p", target.pid], "clrscope analyze", "clrscope stack-objects", "clrscope disassemble",
                       "detach")
        assert finish(target)[0] == 0
    assert "Deadlock of 2 threads" in text and "the pthread mutex" in text
    assert "'main'" in text and "syscall" in text


@pytest.mark.one_runtime
def test_lldb_on_a_core(runtime, tmp_path):
    runtime_option = f"--runtime {runtime_folder(runtime)}"
    dump = crashed(runtime, "native", tmp_path)
    text = in_lldb([dotnet(runtime), "--core", dump.target], f"clrscope analyze {runtime_option}",
                   f"clrscope heap stats {runtime_option}", "clrscope nothing")
    assert "Access violation" in text and "System.String" in text and "clrscope analyze|threads" in text
    with troubled(runtime, "deadlock=monitor") as target:
        dump = captured(runtime, target.pid, dump.target)
    text = in_lldb([dotnet(runtime), "--core", dump.target], "bt all", f"clrscope locks {runtime_option}")
    assert "libcoreclr.so" in text and "owned by 'Teller'" in text
    dump.target.unlink()
