"""A process that waits for clrscope goes on, whatever becomes of clrscope."""
import contextlib
import os
import pty
import signal
import subprocess
import termios
import time

import pytest
from conftest import RUNTIMES
from dumps import NO_CORE, troubled
from harness import CLRSCOPE, TROUBLES, ask, clrscope, dotnet, finish, ready, started, wait_until
from heaps import HELD, Heap, planted, runtime_folder, stopped_threads

NEWEST = RUNTIMES[-1]


@pytest.fixture(scope="module")
def large():
    with planted(NEWEST, "roots", "forest=3000000") as target:
        yield target
        assert finish(target)[0] == 0


def bytes_read(process):
    with open(f"/proc/{process.pid}/io") as counters:
        return int(counters.readline().split()[1])


@contextlib.contextmanager
def stopped_in_the_hold(target, command, path, **options):
    """Gives a clrscope that was stopped in the middle of the target's heap."""
    with started(CLRSCOPE, *command, target.pid, "-o", path, **options) as reader:
        while not stopped_threads(target.pid) or bytes_read(reader) < 60_000_000:
            assert reader.poll() is None
        reader.send_signal(signal.SIGSTOP)
        assert stopped_threads(target.pid)
        yield reader


HOLDERS = pytest.mark.parametrize("command", [["snapshot", "--method", "stop"], ["dump", "capture"]], ids=" ".join)


@HOLDERS
def test_a_stopped_clrscope_lets_go_and_reads_again(large, command, tmp_path):
    path = tmp_path / "taken"
    with stopped_in_the_hold(large, command, path, stderr=subprocess.PIPE) as reader:
        wait_until(lambda: not stopped_threads(large.pid), 5)
        # What was read before this is of another heap.
        assert ask(large, "collect") == "done\n"
        reader.send_signal(signal.SIGCONT)
        assert "is read again" in reader.communicate()[1] and reader.returncode == 0
    assert Heap(path, "--runtime", runtime_folder(NEWEST)).held() == HELD
    path.unlink()


@HOLDERS
def test_a_stopped_terminal_holds_nothing(large, command, tmp_path):
    screen, terminal = pty.openpty()
    termios.tcflow(terminal, termios.TCOOFF)
    with stopped_in_the_hold(large, command, tmp_path / "taken", stderr=terminal) as reader:
        time.sleep(0.35)  # the step is now slow enough to show its progress
        reader.send_signal(signal.SIGCONT)
        wait_until(lambda: not stopped_threads(large.pid))
        assert ask(large) == "done\n" and reader.poll() is None
        termios.tcflow(terminal, termios.TCOON)
        assert reader.wait(60) == 0
    (tmp_path / "taken").unlink()
    os.close(screen)
    os.close(terminal)


def test_no_progress_in_a_redirected_stderr(large, tmp_path):
    clrscope("snapshot", large.pid, "-o", tmp_path / "heap")
    with started(CLRSCOPE, "heap", "stats", "--retained", tmp_path / "heap", stdout=subprocess.DEVNULL,
                 stderr=subprocess.PIPE) as reader:
        for share in (0.2, 0.6):
            while bytes_read(reader) < share * (tmp_path / "heap").stat().st_size:
                assert reader.poll() is None
            reader.send_signal(signal.SIGSTOP)
            time.sleep(1.1)
            reader.send_signal(signal.SIGCONT)
        assert reader.communicate()[1] == "" and reader.returncode == 0


@pytest.mark.slow
def test_a_stopped_run_holds_one_throw_and_takes_no_late_dump(tmp_path):
    with ready(*NO_CORE, CLRSCOPE, "run", "--dump-on", "exception:*", "--", dotnet(NEWEST), TROUBLES, cwd=tmp_path,
               stderr=subprocess.PIPE) as run:
        run.send_signal(signal.SIGSTOP)
        start = time.monotonic()
        assert ask(run, "throw") == "done\n"
        # It throws two classes, and a wait is 5 s.
        assert time.monotonic() - start < 9.5
        run.send_signal(signal.SIGCONT)
        assert "had gone on" in run.stderr.readline()
        assert finish(run)[0] == 0
    assert not list(tmp_path.glob("*.core"))


@pytest.mark.parametrize("kind", ["blocked", "spin"])
def test_no_fork_that_would_wait_for_a_thread(runtime, kind, tmp_path):
    with troubled(runtime, f"holder={kind}") as target:
        message = clrscope("snapshot", target.pid, "-o", tmp_path / "heap", timeout=30).stderr
        assert "'Holder' does not reach a safe point" in message
        assert ask(target) == "done\n"
