"""The packages under systemd and in podman's containers, with cgroup v2.

These change the machine, so pytest does not find them by itself: scripts/vm/test.sh runs them in an emulator.
"""
import contextlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from conftest import RUNTIMES
from dumps import Dump
from harness import (BUILD, ROOT, Recording, ask, assert_sees_busy_thread, clrscope, dotnet, finish, kinds_of,
                     output_of, ready, wait_until)
from heaps import BUSY, Heap, runtime_folder
from roots import make_root
from watching import checks_of

assert Path("/job/command").exists(), "run this with scripts/vm/test.sh"

DOTNET = dotnet(RUNTIMES[-1])
PACKAGES = BUILD / "vm/packages"
USER, LIMIT = 1654, 1200 * 2**20
LOCKED = [f"--user={USER}:{USER}", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges",
          "--network=none"]
DAEMON_SET, SIDECAR = yaml.safe_load_all((ROOT / "packaging/kubernetes.yaml").read_text())


@pytest.fixture(scope="module", autouse=True)
def installed():
    """The .deb, an image of the tarball alone, one of the programs, and one of both."""
    assert Path("/run/systemd/system").is_dir() and Path("/sys/fs/cgroup/cgroup.controllers").exists()
    output_of("dpkg", "--install", *PACKAGES.glob("*.deb"))
    shop, tool = make_root(Path("/srv/shop"), RUNTIMES[-1]), Path("/srv/tool")
    shutil.copy("/usr/bin/busybox", shop / "app")
    (tool / "usr").mkdir(parents=True)
    output_of("tar", "-C", tool / "usr", "--strip-components=1", "-xf", *PACKAGES.glob("*.tar.gz"))
    images = {"shop": f"-C {shop} .", "clrscope": f"-C {tool} .", "both": f"-C {shop} . -C {tool} usr"}
    for name, folders in images.items():
        output_of("sh", "-c", f"tar -c {folders} | podman import --quiet --change ENV=PATH=/usr/bin - localhost/{name}")


@contextlib.contextmanager
def service(image, *arguments, options=()):
    """A locked-down container named `shop`, and the id that its process has on the host."""
    try:
        with ready("podman", "run", "--interactive", "--name=shop", f"--memory={LIMIT}", *LOCKED, *options, image,
                   DOTNET, *arguments) as podman:
            podman.inside = int(output_of("podman", "inspect", "--format={{.State.Pid}}", "shop"))
            status = Path(f"/proc/{podman.inside}/status").read_text()
            assert "Seccomp:\t2" in status and f"Uid:\t{USER}" in status
            yield podman
            assert finish(podman)[0] == 0
    finally:
        output_of("podman", "rm", "--force", "--time=0", "shop")


def record_snapshot_and_dump(pid, folder, **place):
    runtime = f"/proc/{pid}/root{runtime_folder(RUNTIMES[-1])}"
    clrscope("record", pid, "--all", "-d", "4s", "-o", f"{folder}/out", **place)
    report = json.loads(clrscope("report", f"{folder}/out", "--metric", "cpu", "--json", **place).stdout)
    assert report["samples"] > 100 and report["truncated"] <= report["samples"] / 100
    assert "Roots.cs" in clrscope("report", f"{folder}/out", "--function", "Shop.Roots.Spin", **place).stdout
    clrscope("snapshot", pid, "-o", f"{folder}/heap", **place)
    clrscope("dump", "capture", pid, "-o", f"{folder}/core", **place)
    for name, method, options in [("heap", "fork", []), ("core", "core", ["--runtime", runtime])]:
        stats = Heap(f"{folder}/{name}", *options).json("stats", "--reachable", **place)
        counts = {row["name"].removeprefix("Shop."): row["count"] for row in stats["types"]}
        assert {name: counts.get(name) for name in BUSY} == BUSY and stats["source"]["method"] == method
    assert "Program.Main" in Dump(pid).text("threads", **place)


def test_from_the_host(tmp_path):
    with service("shop", "/app/Heaps.dll", "roots", "busy") as shop:
        assert [row["pid"] for row in json.loads(clrscope("ps", "--json").stdout)] == [shop.inside]
        record_snapshot_and_dump(shop.inside, tmp_path)
        clrscope("record", shop.inside, "--nativemem", "-d", "2s", "-o", tmp_path / "out")
        assert Recording(tmp_path / "out").report()["resident"][-1]["limit"] == LIMIT


def test_from_inside():
    with service("both", "/app/Heaps.dll", "roots", "busy"):
        record_snapshot_and_dump(1, "/tmp", prefix=["podman", "exec", "shop"])


def test_from_a_sidecar_that_shares_the_pid_namespace():
    with service("shop", "/app/Heaps.dll", "roots", "busy"):
        record_snapshot_and_dump(1, "/out", prefix=["podman", "run", "--rm", "--pid=container:shop", *LOCKED,
                                                    "--volume=out:/out:U", "clrscope"])


def test_a_snapshot_near_the_memory_limit_leaves_the_container_running(tmp_path):
    with service("shop", "/app/Heaps.dll", "roots") as shop:
        assert ask(shop, "fill=300") == "done\n"
        group = Path("/sys/fs/cgroup" + Path(f"/proc/{shop.inside}/cgroup").read_text().split("::")[1].strip())
        # The limit may be that of a group further up.
        (group.parent / "memory.max").write_text(str(int((group / "memory.current").read_text()) + 20_000_000))
        assert "a fork needs" in checks_of(shop.inside)["snapshot, heap"]["detail"]
        clrscope("snapshot", shop.inside, "-o", tmp_path / "heap")
        assert Heap(tmp_path / "heap").json("stats")["source"]["method"] == "stop"


def test_throttling_is_found(out):
    with service("shop", "/app/Probe.dll", "serve", options=["--cpus=0.5"]) as shop:
        clrscope("record", shop.inside, "-d", "5s", "-o", out)
    assert "cpu-throttled" in kinds_of(Recording(out).report())


@contextlib.contextmanager
def unit(name, *properties):
    """A busy service of another user."""
    output_of("systemd-run", f"--unit={name}", "--service-type=exec", *[f"--property={each}" for each in properties],
              "sh", "-c", f"sleep infinity | /srv/shop{DOTNET} /srv/shop/app/Probe.dll serve")
    try:
        yield
        assert output_of("systemctl", "is-active", name) == "active\n"
    finally:
        output_of("systemctl", "stop", name)


def watched(window):
    """The ids of the processes that are in it."""
    if not list(window.glob("window/*/*.clrscope")):
        return []
    return [process["pid"] for process in Recording(window).report()["processes"]]


def test_the_unit_watches_services_and_containers():
    window = Path("/var/lib/clrscope")
    Path("/etc/default/clrscope").write_text("CLRSCOPE_OPTIONS=--segment 3s --snapshot-on memory:1MB\n")
    with unit("hardened", "DynamicUser=yes", "ProtectProc=invisible", "MemoryMax=1G"), \
            service("shop", "/app/Probe.dll", "serve"):
        output_of("systemctl", "enable", "--now", "clrscope-watch")
        try:
            wait_until(lambda: len(set(watched(window))) == 2 and len(list(window.glob("kept/*.clrheap"))) == 2)
        finally:
            output_of("systemctl", "disable", "--now", "clrscope-watch")
            print(output_of("journalctl", "--unit=clrscope-watch"))
    assert output_of("systemctl", "show", "--value", "--property=Result", "--property=NRestarts",
                     "clrscope-watch").split() == ["success", "0"]
    assert_sees_busy_thread(Recording(window))


@contextlib.contextmanager
def played(pod, tmp_path):
    """Runs a pod of the manifest. Its server is out of reach, and its segments are short."""
    for container in pod["spec"]["containers"]:
        container["image"] = f"localhost/{container['image']}"
        if container["name"] == "watch":
            container["command"] = [word.replace("//clickhouse", "//127.0.0.1") for word in container["command"]]
            container["command"] += ["--segment", "3s"]
        else:
            # It runs until its input ends.
            container["command"] = ["/app/busybox", "sh", "-c",
                                    f"/app/busybox sleep 1d | {DOTNET} /app/Probe.dll serve"]
    (tmp_path / "pod.yaml").write_text(yaml.safe_dump(pod))
    try:
        output_of("podman", "kube", "play", "--network=none", tmp_path / "pod.yaml")
        yield
    finally:
        subprocess.run(["podman", "pod", "logs", pod["metadata"]["name"]])
        output_of("podman", "pod", "rm", "--force", "--time=0", pod["metadata"]["name"])


def test_the_pod_with_a_sidecar(tmp_path):
    with played(SIDECAR, tmp_path):
        window = Path(output_of("podman", "volume", "inspect", "--format={{.Mountpoint}}", "window").strip()) / "own"
        wait_until(lambda: watched(window))
        assert_sees_busy_thread(Recording(window))


def test_the_pod_of_the_daemon_set(tmp_path):
    template = DAEMON_SET["spec"]["template"]
    [watch] = template["spec"]["containers"]
    options = [f"--cap-add={name}" for name in watch["securityContext"]["capabilities"]["add"]]
    with service("shop", "/app/Probe.dll", "serve"):
        # This podman cannot play `hostPID`.
        output_of("podman", "run", "--rm", "--pid=host", "--read-only", "--network=none", "--cap-drop=ALL", *options,
                  "--security-opt=apparmor=unconfined", f"--volume={tmp_path}:/var/lib/clrscope", "clrscope",
                  *watch["command"][:4], "--snapshot-on", "memory:1MB", "-d", "20s")
    assert_sees_busy_thread(Recording(tmp_path))
    assert len(list(tmp_path.glob("kept/*.clrheap"))) == 1
