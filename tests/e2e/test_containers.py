"""Locked-down containers, made of namespaces and a seccomp filter, and what `doctor` says of them."""
import contextlib
import json
import os
import signal
import subprocess

import pytest
from conftest import RUNTIMES
from dumps import place_of
from filtered import FILTERED
from harness import (BUILD, MAIN_PROFILER, PROBE, Recording, assert_sees_busy_thread, children_of, clrscope, dotnet,
                     environment, finish, ready, started, wait_until)
from roots import entering, make_root
from test_attach import AS_NOBODY
from watching import checks_of, watching


def container(volume, at="/tmp", options="exec", folder=None):
    """Without root, the network or other processes. It can write only to the volume, and has `folder` at /mnt."""
    script = (f'mount --bind "{folder}" /mnt && mount --bind "{volume}" {at} && mount -o remount,bind,{options} {at}'
              f' && mount -o remount,bind,ro /mnt && mount -o remount,bind,ro / && cd / && TMPDIR={at} exec "$@"')
    return ["unshare", "--mount", "--pid", "--net", "--kill-child", "--mount-proc", "sh", "-c", script, "sh", *FILTERED,
            *AS_NOBODY[:1], "--no-new-privs", "--bounding-set=-all", "--pdeathsig=KILL", *AS_NOBODY[1:]]


@pytest.fixture
def volume(tmp_path):
    (tmp_path / "volume").mkdir()
    (tmp_path / "volume").chmod(0o1777)
    return tmp_path / "volume"


@contextlib.contextmanager
def service_in(public, volume, options="exec"):
    with ready(*container(volume, options=options, folder=public), "/mnt/runtime/dotnet", "/mnt/probe/Probe.dll",
               "serve") as outer:
        yield children_of(outer.pid)[0]
        assert finish(outer) == (0, "done\n")


@pytest.mark.root
@pytest.mark.alone
def test_from_inside(public, volume):
    script = """sleep 60 | /mnt/runtime/dotnet /mnt/heaps/Heaps.dll roots busy >/tmp/ready &
        until [ -s /tmp/ready ]; do sleep 0.1; done
        cd /mnt && ./clrscope doctor $! --json && ./clrscope record $! --all --async --rate 1000 -d 1s -o /tmp/attach &&
        ./clrscope snapshot $! -o /tmp/heap && ./clrscope run -o /tmp/run -- runtime/dotnet probe/Probe.dll lookalike"""
    done = subprocess.run([*container(volume, folder=public), "sh", "-c", script], capture_output=True, text=True,
                          timeout=60)
    assert done.returncode == 0, done.stderr
    checks = {each["name"]: each["works"] for each in json.loads(done.stdout)["checks"]}
    assert [works for name, works in checks.items() if name.startswith(("record", "--rate", "snapshot", "dump"))] == [
        "yes", "limited", "yes", "limited"]
    report = Recording(volume / "attach").report()
    assert report["total"] > 0.2e9 and "seccomp" in str(report["findings"])
    assert Recording(volume / "run").seconds("Probe.LookAlike.Run") > 0.4
    assert "Shop.BySpinner" in clrscope("heap", "stats", volume / "heap", "--json").stdout


@pytest.mark.slow
@pytest.mark.root
def test_from_a_sidecar_that_shares_only_a_volume(public, volume):
    sidecar = {"prefix": container(volume, "/srv", folder=public), "executable": "/mnt/clrscope"}
    with service_in(public, volume):
        [row] = json.loads(clrscope("ps", "--json", **sidecar).stdout)
        assert (row["pid"], row["name"], row["status"]) == (1, "Probe", "ready")
        [socket] = volume.glob("dotnet-diagnostic-*")
        for process in (1, "Probe", f"/srv/{socket.name}"):
            clrscope("record", process, "-d", "0.7s", "--cpu", "--wall", "-o", "/srv/out", **sidecar)
            assert_sees_busy_thread(Recording(volume / "out"))
        assert "PID namespace" in clrscope("heap", "stats", "Probe", status=1, **sidecar).stderr
        checks = checks_of("Probe", **sidecar)
        assert [checks[name]["works"] for name in ("record, watch", "source lines", "dump")] == ["yes", "limited", "no"]
        clrscope("watch", "-o", "/srv/window", "-d", "1.5s", **sidecar)
    assert_sees_busy_thread(Recording(volume / "window"))
    assert list(volume.glob("*.so")) == []


@pytest.mark.root
def test_from_the_host_with_the_capabilities_of_the_unit(public, volume, tmp_path):
    unit = (BUILD.parent / "packaging/clrscope-watch.service").read_text()
    names = unit.split("CapabilityBoundingSet=")[1].split("\n")[0].lower().replace("cap_", "+").split()
    prefix = ["setpriv", "--no-new-privs", f"--bounding-set=-all,{','.join(names)}"]
    with service_in(public, volume) as pid, watching(tmp_path / "store", pid, "--snapshot-on", "memory:1MB",
                                                     prefix=prefix) as watch:
        watch.wait_for_segments(2)
        wait_until(lambda: list(watch.folder.glob("kept/*.clrheap")))
    assert_sees_busy_thread(watch.window)


@pytest.mark.root
def test_a_process_under_chroot(tmp_path):
    root = make_root(tmp_path / "root", RUNTIMES[-1])
    with ready(*entering(root), dotnet(RUNTIMES[-1]), "/app/Troubles.dll", "deadlock=monitor") as outer:
        [pid] = children_of(outer.pid)
        assert "Bank.Account" in clrscope("heap", "stats", pid, "--json").stdout
        hint = clrscope("dump", "capture", pid, "-o", tmp_path / "core").stderr.split("next: clrscope ")[1]
        for command in (["dump", "analyze", pid], hint.split()):
            assert "Deadlock of 2 threads" in clrscope(*command).stdout
        assert place_of("Deadlocks.cs", "wait") in clrscope("dump", "threads", pid).stdout


@pytest.mark.root
def test_a_volume_without_exec(public, volume, out):
    with service_in(public, volume, "noexec") as pid:
        hidden = {"executable": public / "clrscope"}
        assert "--tmpfs /tmp:exec" in checks_of(pid, status=1, **hidden)["record, watch"]["fix"]
        assert f"clrscope doctor {pid}" in clrscope("record", pid, "-o", out, status=1, **hidden).stderr


@pytest.mark.slow
@pytest.mark.root
def test_watch_as_an_ordinary_user(public, newest):
    with ready(*AS_NOBODY, public / "runtime/dotnet", public / "probe/Probe.dll",
               "serve") as own, ready(newest, PROBE, "serve") as other:
        as_nobody = {"prefix": AS_NOBODY, "executable": public / "clrscope"}
        assert "Run clrscope as that user" in checks_of(other.pid, status=1, **as_nobody)["record, watch"]["fix"]
        assert checks_of(**as_nobody)["record, watch"]["works"] == "limited"
        with watching(public / "store", own.pid, other.pid, **as_nobody) as watch:
            watch.wait_for(f"(pid {other.pid}) is not watched: permission denied")
    assert_sees_busy_thread(watch.window)


def test_doctor_loads_nothing_and_names_each_obstacle(newest):
    assert checks_of()["run"]["works"] == "yes" and "\nrecord, watch " in clrscope("doctor").stdout
    assert checks_of(env=environment(DOTNET_EnableDiagnostics=0), status=1)["run"]["fix"] == "Unset it."
    with started("sleep", 60) as other:
        assert "is not a .NET process" in checks_of(other.pid, status=1)["record, watch"]["detail"]
    with ready(newest, PROBE, "serve", env=environment(DOTNET_EnableDiagnostics=0)) as target:
        checks = checks_of(target.pid, status=1)
        assert "DOTNET_EnableDiagnostics=0" in checks["record, watch"]["detail"] and checks["snapshot, heap"][
            "works"] == "limited"
    with ready(newest, PROBE, "serve", env=environment(**MAIN_PROFILER, DOTNET_RichDebugInfo=1)) as target:
        assert {name for name, each in checks_of(target.pid).items() if each["works"] == "no"} == {"--calls"}
        assert checks_of(target.pid)["inlined methods"]["works"] == "yes"
        with open(f"/proc/{target.pid}/maps") as maps:
            assert "libclrscope" not in maps.read()
        os.kill(target.pid, signal.SIGSTOP)
        assert "kill -CONT" in checks_of(target.pid, status=1)["record, watch"]["fix"]
