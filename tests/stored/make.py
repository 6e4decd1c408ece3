"""Makes the stored files with the given clrscope, and notes what that one reports of them. See README.md."""
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests/e2e"), str(ROOT / "scripts")]
RUNTIME = "10.0.15"
PROJECTS = ["tests/programs/Probe", "tests/programs/Heaps", "tests/programs/Shop", "examples/Warehouse"]
HOST, PROBE = "/mnt/dotnet/dotnet", "/mnt/app/Probe.dll"


def isolate(executable, folder):
    """Runs this script again where no path, variable or name tells of the machine."""
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        for project in PROJECTS:
            subprocess.run(["dotnet", "build", ROOT / project, "--configuration", "Release", "--verbosity", "quiet",
                            "--disable-build-servers", f"-property:ArtifactsPath={top}/work", "--output", top / "app",
                            f"-property:PathMap=\"{ROOT}=/src,{top}=/src\""], check=True)
        shutil.copy(ROOT / "build/dotnet/bin/Probe/release/libprobe_first.so", top / "app")
        subprocess.run(["strip", "--strip-debug", top / "app/libprobe_first.so"], check=True)
        shutil.copytree(ROOT / "build/runtimes" / RUNTIME, top / "dotnet")
        for file in (executable, *executable.parent.glob("libclrscope_*.so")):
            shutil.copy(file, top)
        script = f'hostname example && mount --bind "{top}" /mnt && cd /mnt && exec "$@"'
        subprocess.run(["unshare", "--uts", "--mount", "--pid", "--cgroup", "--kill-child", "--mount-proc", "sh", "-c",
                        script, "-", sys.executable, "-B", __file__, "--isolated"], check=True,
                       env={"PATH": os.defpath, "CLRSCOPE": "/mnt/clrscope"})
        shutil.copytree(top / "made", folder)


def record_all(folder):
    from harness import clrscope, environment, finish, ready, recording_of, started
    from heaps import snapshot
    from service import Service
    from shop import PATHS
    from watching import watching

    def run(name, options, *program):
        clrscope("run", "-o", folder / f"{name}.clrscope", *options.split(), "--", HOST, *program)

    run("names", "--cpu --wall", PROBE, "names")
    run("exceptions", "--exceptions --gc", PROBE, "planted", "exceptions")
    run("events", "--callbacks --events Probe-Shop::4", PROBE, "happenings")
    run("warehouse", "--all --nativemem --stalls display --callbacks --calls Warehouse.Stock.Save",
        "/mnt/app/Warehouse.dll", 3)
    for version in ["old", "again", "slower", "called"]:
        run(f"version-{version}", "--rate 1000", PROBE, "versions", version)

    with started(HOST, "/mnt/app/Shop.dll") as process:
        service = Service(process, folder / "shop.clrscope")
        for path in [*PATHS, "/waits", "/spiky/1"]:
            service.get(path)
        with recording_of(process.pid, service.recording.path, "--cpu", "--awaits", "--requests", "--rate", 1000):
            service.get_spiky()
            for path in [*PATHS, "/waits"] * 3:
                service.get(path)
        assert finish(process)[0] == 0

    with ready(HOST, "/mnt/app/Heaps.dll", "store", "roots") as target:
        snapshot(target.pid, folder / "store.clrheap", "--values")

    labelled = environment(OTEL_SERVICE_NAME="warehouse", OTEL_RESOURCE_ATTRIBUTES="service.version=1")
    with ready(HOST, "/mnt/app/Warehouse.dll", env=labelled) as target, watching(
            Path("/mnt/window"), target.pid, "--all") as watch:
        watch.wait_for_segments(3)
    shutil.copytree(watch.folder / "window", folder / "window/window")
    shutil.copy(watch.folder / "format", folder / "window")
    (folder / "schema.sql").write_text(clrscope("schema").stdout)


def make(folder):
    from stored import totals_of
    folder.mkdir()
    record_all(folder)
    files = sorted([*folder.glob("*.clr*"), folder / "window"])
    (folder / "totals.json").write_text(json.dumps({path.name: totals_of(path) for path in files}, indent=1) + "\n")


if __name__ == "__main__":
    if sys.argv[1:] == ["--isolated"]:
        make(Path("/mnt/made"))
    else:
        isolate(*(Path(word).resolve() for word in sys.argv[1:]))
