"""`ps` and `record`, on processes that know nothing of clrscope."""
import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from confines import cpu_group
from harness import (CLRSCOPE, IDLE_AGENT, PROBE, Recording, assert_sees_busy_thread, children_of, clrscope, dotnet,
                     environment, finish, leftovers, ready, record, roughly, started, wait_until)

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "HOME=/nonexistent"]
BLOCKED = {"in-sleep": "SleepsForEver", "in-lock": "TakesLock", "in-read": "ReadsPipe",
           "in-accept": "Accepts", "in-task": "WaitsForTask"}


@pytest.mark.also_on(8, 9, 11)
def test_code_and_threads_from_before_the_attach(runtime, out):
    with ready(dotnet(runtime), PROBE, "serve") as target:
        recording = record(target.pid, out, "--cpu", "--wall")
        wait_until(lambda: leftovers(target.pid) == IDLE_AGENT)
        assert finish(target) == (0, "done\n")
    assert_sees_busy_thread(recording)
    counters = recording.report()["recording"]
    assert recording.report()["total"] / 1e9 == roughly(counters["kernel_cpu_seconds"] - counters["agent_cpu_seconds"])
    report = recording.report("--metric", "wall")
    assert recording.report("--metric", "wall", "--thread", "in-*")["truncated"] == 0
    for thread, method in BLOCKED.items():
        assert recording.seconds(f"Probe.Waits.{method}", "--metric", "wall", "--thread", thread) == roughly(
            report["recording"]["duration_seconds"]), thread


def test_ps_and_attach_by_name(newest, out, tmp_path):
    shutil.copytree(PROBE.parent, tmp_path / "app")
    name = f"Named{os.getpid()}"
    for ending in ("dll", "runtimeconfig.json"):
        shutil.copy(PROBE.parent / f"Probe.{ending}", tmp_path / "app" / f"{name}.{ending}")
    with ready(newest, tmp_path / "app" / f"{name}.dll", "serve") as target:
        row = next(row for row in json.loads(clrscope("ps", "--json").stdout) if row["pid"] == target.pid)
        assert (row["name"], row["runtime"], row["status"]) == (name, newest.parent.name, "ready")
        assert name in clrscope("ps").stdout
        assert_sees_busy_thread(record(name, out))
        with ready(newest, tmp_path / "app" / f"{name}.dll", "serve") as twin:
            assert str(twin.pid) in clrscope("record", name, "-o", out, status=1).stderr


def test_four_recordings_at_once_and_no_fifth(newest, tmp_path):
    rates = (100, 250, 500, 1000)
    with ready(newest, PROBE, "serve") as target, contextlib.ExitStack() as stack:
        recorders = []
        for rate in rates:
            command = [CLRSCOPE, "record", target.pid, "--rate", rate, "-o", tmp_path / f"{rate}.clrscope"]
            recorders.append(stack.enter_context(started(*command, stderr=subprocess.PIPE)))
            assert "until Ctrl-C" in recorders[-1].stderr.readline()
        assert "as many recordings" in clrscope("record", target.pid, "-o", tmp_path / "5", status=1).stderr
        wait_until(lambda: not clrscope("report", tmp_path / "1000.clrscope", "--from", "1s", status={0, 1}).returncode)
        for recorder in recorders:
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(20) == 0
    for rate in rates:
        assert_sees_busy_thread(Recording(tmp_path / f"{rate}.clrscope"))


@pytest.mark.slow
@pytest.mark.root
def test_the_named_socket_of_a_sidecar_is_made_again_and_cleared_away(newest, out, tmp_path):
    sidecar = {"prefix": ["unshare", "--pid", "--fork", "--mount-proc"], "env": environment(TMPDIR=tmp_path)}
    for killed in (True, False):
        with ready(newest, PROBE, "serve", env=sidecar["env"]) as target:
            (diagnostics,) = tmp_path.glob(f"dotnet-diagnostic-{target.pid}-*")
            record(diagnostics, out, seconds=0.01, **sidecar)
            (socket,) = tmp_path.glob("clrscope-*-socket")
            assert socket.stat().st_mode & 0o777 == 0o600
            if killed:
                continue
            for _ in range(35):  # more than the runtime has places for profilers
                socket.unlink()
                record(diagnostics, out, seconds=0.01, **sidecar)
            assert_sees_busy_thread(record(diagnostics, out, **sidecar))
            assert finish(target)[0] == 0
    assert list(tmp_path.glob("clrscope-*-socket")) == []


def test_a_process_that_has_only_just_started(newest, out):
    with started(newest, PROBE, "serve") as target:
        assert_sees_busy_thread(record(target.pid, out, seconds=1.5))


@pytest.mark.root
def test_as_an_ordinary_user(public):
    with ready(*AS_NOBODY, public / "runtime/dotnet", public / "probe/Probe.dll", "serve") as target:
        recording = record(target.pid, public / "own.clrscope", "--cpu", "--wall", "--rate", 1000,
                           prefix=AS_NOBODY, executable=public / "clrscope")
    assert_sees_busy_thread(recording)
    assert recording.seconds("Probe.Waits.TakesLock", "--metric", "wall") == roughly(1)


@pytest.mark.root
def test_memory_as_an_ordinary_user(public):
    with ready(*AS_NOBODY, public / "runtime/dotnet", public / "probe/Probe.dll", "retention", "native-leak", 0,
               env=environment(DOTNET_GCgen0size="1000000")) as target:
        recording = record(target.pid, public / "memory.clrscope", "--nativemem", "--live", "--callbacks", seconds=2,
                           prefix=AS_NOBODY, executable=public / "clrscope")
    report = recording.report("--metric", "nativemem")
    assert report["findings"][0]["kind"] == "native-leak-suspect"
    parts = report["resident"][-1]["parts"]
    assert parts["stacks"] > 150_000 and parts["managed_used"] > 10e6
    assert recording.report("--metric", "alloc")["sites"][0]["function"] == "Probe.Retention.MakeGarbage"


@pytest.mark.root
def test_root_records_a_user_who_cannot_read_the_agent(public, out, tmp_path):
    for file in ("clrscope", "libclrscope_agent.so"):
        shutil.copy(public / file, tmp_path)
    tmp_path.chmod(0o700)
    with ready(*AS_NOBODY, public / "runtime/dotnet", public / "probe/Probe.dll", "serve") as target:
        assert_sees_busy_thread(record(target.pid, out, executable=tmp_path / "clrscope"))


@pytest.mark.root
def test_another_users_process_is_refused(newest, public):
    with ready(newest, PROBE, "serve") as target:
        done = clrscope("record", target.pid, "-o", public / "refused.clrscope", status=1,
                        prefix=AS_NOBODY, executable=public / "clrscope")
    assert "belongs to another user, root" in done.stderr
    assert not (public / "refused.clrscope").exists()


@pytest.mark.root
def test_across_mount_pid_and_network_namespaces(runtime, out):
    # Inside, the program and the runtime are at other paths, and clrscope is at none.
    script = (f'mount -t tmpfs none /mnt && mkdir /mnt/net /mnt/app && mount --bind "{dotnet(runtime).parent}" /mnt/net'
              f' && mount --bind "{PROBE.parent}" /mnt/app && mount -t tmpfs none "{CLRSCOPE.parent}"'
              ' && mount -t tmpfs none /tmp && cd / && TMPDIR=/tmp exec /mnt/net/dotnet /mnt/app/Probe.dll serve')
    with ready("unshare", "--mount", "--pid", "--net", "--kill-child", "--mount-proc", "sh", "-c", script) as outer:
        (pid,) = children_of(outer.pid)
        assert pid in [row["pid"] for row in json.loads(clrscope("ps", "--json").stdout)]
        for _ in range(2):
            recording = record(pid, out, "--cpu", "--wall")
            assert_sees_busy_thread(recording)
        assert list(Path(f"/proc/{pid}/root/tmp").glob("*.so")) == []
    assert recording.report("--function", "Burn.Spin")["function"]["lines"] != []


@pytest.mark.root
@pytest.mark.alone
def test_cgroup_throttling_is_the_first_finding(newest, out):
    with cpu_group() as (inside, limit), ready(*inside, newest, PROBE, "serve") as target:
        limit.write_text("20000")
        report = record(target.pid, out, seconds=2).report()
    assert report["findings"][0]["kind"] == "cpu-throttled"
    assert report["recording"]["throttled_periods"] >= 15
    assert report["total"] / 1e9 == pytest.approx(0.4, abs=0.1)
