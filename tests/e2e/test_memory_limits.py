"""A process near its memory limit survives clrscope, wherever that runs."""
import os
import signal
import subprocess
from pathlib import Path

import pytest
from browser import viewer
from confines import after, kills_in, leave_room, memory_group
from filtered import refusing
from conftest import RUNTIMES
from harness import CLRSCOPE, Recording, ask, children_of, clrscope, finish, started, wait_until
from heaps import HELD, Heap, all_children, planted
from pages import asked
from watching import checks_of

pytestmark = pytest.mark.root
NEWEST = RUNTIMES[-1]
NO_GROUPS = "mount -t tmpfs none /sys/fs/cgroup"


def is_asleep(pid):
    return "State:\tS" in Path(f"/proc/{pid}/status").read_text()


def own_groups(limit):
    """What a container mounts, in a cgroup namespace of its own."""
    kind = "cgroup2" if limit.name == "memory.max" else "cgroup -o memory"
    return f"{NO_GROUPS} && mkdir /sys/fs/cgroup/own && mount -t {kind} none /sys/fs/cgroup/own"


@pytest.mark.parametrize("shows_its_group", [True, False])
def test_a_sidecar_forks_only_under_a_limit_that_it_knows(shows_its_group, tmp_path):
    with memory_group() as (inside, limit):
        container = [*inside, "unshare", "--cgroup", "--mount", "--pid", "--kill-child", "--mount-proc",
                     *after(own_groups(limit) if shows_its_group else NO_GROUPS)]
        with planted(NEWEST, "roots", "rewriting=200", prefix=container) as outer:
            sidecar = ["nsenter", "--pid", "--target", str(children_of(outer.pid)[0]), "unshare", "--cgroup",
                       "--mount-proc", *after(own_groups(limit))]
            leave_room(limit, 50_000_000)
            cause = "a fork needs" if shows_its_group else "limit cannot be read"
            assert cause in checks_of(1, prefix=sidecar)["snapshot, heap"]["detail"]
            assert cause in clrscope("snapshot", 1, "--values", "-o", tmp_path / "heap", prefix=sidecar).stderr
            assert Heap(tmp_path / "heap").held() == HELD
            leave_room(limit, 1_000_000_000)
            source = Heap(1).json("stats", prefix=sidecar)["source"]
            assert source["method"] == ("fork" if shows_its_group else "stop")
            assert kills_in(limit) == 0 and finish(outer)[0] == 0


def test_the_copy_is_ended_in_time_while_clrscope_is_stopped(tmp_path):
    with memory_group() as (inside, limit), planted(NEWEST, "roots", "forest=2000000", prefix=inside) as target:
        assert ask(target, "fill=300") == "done\n"
        leave_room(limit, 200_000_000)
        with started(CLRSCOPE, "snapshot", target.pid, "--values", "-o", tmp_path / "heap",
                     stderr=subprocess.PIPE) as reader:
            while not all_children(target.pid):
                assert reader.poll() is None
            reader.send_signal(signal.SIGSTOP)
            assert ask(target, "fill=300") == "done\n"
            assert not all_children(target.pid) and kills_in(limit) == 0
            reader.send_signal(signal.SIGCONT)
            assert "memory ran short" in reader.communicate()[1] and reader.returncode == 0
    assert Heap(tmp_path / "heap").held() == HELD


def test_a_copy_that_gets_little_cpu_does_not_cost_the_process_its_life(tmp_path):
    with memory_group() as (inside, limit), planted(NEWEST, "roots", "forest=2000000", prefix=inside) as target:
        assert ask(target, "fill=800") == "done\n"
        leave_room(limit, 250_000_000)
        with started(CLRSCOPE, "snapshot", target.pid, "--values", "-o", tmp_path / "heap",
                     stderr=subprocess.PIPE) as reader:
            while not (copies := all_children(target.pid)) or not is_asleep(copies[0]):
                assert reader.poll() is None
            reader.send_signal(signal.SIGSTOP)
            os.sched_setscheduler(copies[0], os.SCHED_IDLE, os.sched_param(0))
            for thread in (copies[0], target.pid):
                os.sched_setaffinity(thread, {min(os.sched_getaffinity(0))})
            assert ask(target, "fill=800") == "done\n" and kills_in(limit) == 0
            reader.send_signal(signal.SIGCONT)
            assert "memory ran short" in reader.communicate()[1] and reader.returncode == 0
    assert Heap(tmp_path / "heap").held() == HELD


def test_a_process_that_the_kernel_would_kill_first_needs_room_for_a_whole_copy():
    with memory_group() as (inside, limit), planted(NEWEST, "fill=300", prefix=inside) as target:
        leave_room(limit, 200_000_000)
        assert Heap(target.pid).json("stats")["source"]["method"] == "fork"
        Path(f"/proc/{target.pid}/oom_score_adj").write_text("900")
        assert Heap(target.pid).json("stats")["source"]["method"] == "stop"
        leave_room(limit, 500_000_000)
        assert Heap(target.pid).json("stats")["source"]["method"] == "fork"


def test_view_gives_up_a_snapshot_and_keeps_its_recording(out):
    with memory_group() as (inside, limit), planted(NEWEST, "forest=4000000", "busy", prefix=inside) as target:
        def enter():
            (limit.parent / "cgroup.procs").write_text(str(os.getpid()))

        with viewer(CLRSCOPE, target.pid, "--cpu", "-o", out, preexec_fn=enter) as (address, _):
            leave_room(limit, 80_000_000)
            assert "gave up" in asked(address, "live/snapshot", status=400)["error"]
            leave_room(limit, 1_000_000_000)
            wait_until(lambda: asked(address, "live/refresh")["is_running"] and Recording(out).report()["samples"] > 0)
            asked(address, "live/snapshot")
            assert asked(address, "about")["heap"]["taken"]
            leave_room(limit, 15_000_000)
            wait_until(lambda: not asked(address, "about")["heap"]["taken"])
            assert asked(address, "live/status")["ended"] is None
        assert kills_in(limit) == 0 and finish(target)[0] == 0
    assert "incomplete" not in clrscope("report", out).stderr


def test_view_ends_a_recording_that_has_no_room():
    with memory_group() as (inside, limit), planted(NEWEST, prefix=inside) as target:
        def enter():
            (limit.parent / "cgroup.procs").write_text(str(os.getpid()))

        leave_room(limit, 1_000_000_000)
        with viewer(CLRSCOPE, target.pid, "--cpu", preexec_fn=enter) as (address, _):
            leave_room(limit, 15_000_000)
            wait_until(lambda: "short of" in (asked(address, "live/status")["ended"] or ""))
        assert finish(target)[0] == 0


@pytest.mark.parametrize("may_trace", [True, False])
def test_no_core_is_written_into_memory_that_the_process_needs(may_trace, tmp_path):
    folder = tmp_path / "memory"
    folder.mkdir()
    with memory_group() as (inside, limit), planted(
            NEWEST, "fill=200", TMPDIR=folder,
            prefix=[*inside, "unshare", "--mount", *after(f"mount -t tmpfs none {folder}")]) as target:
        leave_room(limit, 100_000_000)
        beside = [*inside, "nsenter", "--mount", "--target", str(target.pid), *([] if may_trace else refusing(101))]
        done = clrscope("dump", "capture", target.pid, "-o", (folder if may_trace else tmp_path) / "core",
                        prefix=beside, status=1)
        assert "that folder is in memory" in done.stderr
        assert kills_in(limit) == 0 and finish(target)[0] == 0
