"""Starts programs on real runtimes, and reads what clrscope makes of them."""
import contextlib
import http.server
import json
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
CLRSCOPE = Path(os.environ.get("CLRSCOPE", BUILD / "clrscope"))
PROBE = BUILD / "dotnet/bin/Probe/release/Probe.dll"
WEB = BUILD / "dotnet/bin/Web/release/Web.dll"
ORACLE = BUILD / "dotnet/bin/Oracle/release/Oracle.dll"
HEAPS = BUILD / "dotnet/bin/Heaps/release/Heaps.dll"
HEAP_ORACLE = BUILD / "dotnet/bin/HeapOracle/release/HeapOracle.dll"
TROUBLES = BUILD / "dotnet/bin/Troubles/release/Troubles.dll"
COLLECTED = BUILD / "dotnet/bin/Collected/release/Collected.dll"
AWAITING = BUILD / "dotnet/bin/Awaiting/release/Awaiting.dll"
SUSPENDING = BUILD / "dotnet/bin/Suspending/release/Suspending.dll"
WAREHOUSE = BUILD / "dotnet/bin/Warehouse/release/Warehouse.dll"
PLACED = BUILD / "dotnet/bin/Placed/release/Placed.dll"
LISTED = BUILD / "dotnet/bin/Listed/release/Listed.dll"
PEER = BUILD / "tools/dotnet-trace"
DUMP_PEER = BUILD / "tools/dotnet-dump"
GCDUMP_PEER = BUILD / "tools/dotnet-gcdump"
OUTSIDE = Path(os.environ.get("CLRSCOPE_OUTSIDE_FILES", ROOT.parent / "shared/outside"))
MAIN_PROFILER = {"CORECLR_ENABLE_PROFILING": 1,
                 "CORECLR_PROFILER": "{11111111-2222-3333-4444-555555555555}",
                 "CORECLR_PROFILER_PATH": PROBE.parent / "libmain_profiler.so"}
COLLECTORS = {"workstation": {}, "server": {"DOTNET_gcServer": 1}, "segments": {"DOTNET_GCName": "libclrgc.so"}}
# How many times longer to wait, on an emulated machine.
PATIENCE = int(os.environ.get("CLRSCOPE_TEST_PATIENCE", 1))
FULL = os.environ.get("CLRSCOPE_TEST_FULL") == "1"
# on_windows.py runs tests with clrscope.exe.
ON_WINDOWS = CLRSCOPE.parent.name == "windows"
NATIVE_MEMORY = [] if ON_WINDOWS else ["--nativemem"]
SOAK_SECONDS = int(os.environ.get("CLRSCOPE_SOAK_SECONDS", 600))
CRASHES = {-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGILL, -signal.SIGFPE, -signal.SIGABRT, -signal.SIGTRAP}
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def dotnet(version):
    return BUILD / "runtimes" / version / "dotnet"


def major(version):
    return int(version.split(".")[0])


@contextlib.contextmanager
def serving(handler):
    """The address of an HTTP server on loopback."""
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def lacking(reason):
    """A download can fail on a developer's machine, but a full run must leave nothing out."""
    (pytest.fail if FULL else pytest.skip)(reason)


def roughly(expected):
    """For a time or a rate: it fails on one that is counted twice or by half. bench/ measures how close they are."""
    return pytest.approx(expected, rel=0.35)


def clrscope(*arguments, status=0, prefix=(), timeout=120, **options):
    """Runs clrscope to its end. `status` is the one that it must exit with, or a set of them."""
    allowed = status if isinstance(status, set) else {status}
    assert all(each >= 0 for each in allowed), "death by a signal is never right"
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([*prefix, options.pop("executable", CLRSCOPE), *map(str, arguments)],
                          capture_output=True, text=True, timeout=timeout * PATIENCE, **options)
    assert done.returncode in allowed, f"status {done.returncode}\n{done.stderr}"
    return done


def output_of(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=1800,
                          **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment(**variables):
    return {**os.environ, **{name: str(value) for name, value in variables.items()}}


class Recording:
    def __init__(self, path, output=""):
        self.path = path
        self.output = output

    def report(self, *options):
        return json.loads(clrscope("report", self.path, "--json", *options).stdout)

    def functions(self, *options):
        return {item["name"]: item for item in self.report(*options)["functions"]}

    def stacks(self, *options):
        """A list of (frames, weight)."""
        folded = clrscope("export", self.path, "--format", "folded", *options).stdout
        rows = [line.rsplit(" ", 1) for line in folded.split("\n") if line]
        return [(frames.split(";"), int(weight)) for frames, weight in rows]

    def seconds(self, name, *options):
        return self.functions(*options).get(name, {"total": 0})["total"] / 1e9


def launcher(version, out):
    """A function that runs one workload of the probe under `clrscope run`."""
    def launch(*workload, options=(), **more):
        done = clrscope("run", "-o", out, *options, "--", dotnet(version), PROBE, *workload, **more)
        return Recording(out, done.stdout)
    return launch


def weight_of(stacks, *chain):
    """The weight of the stacks that hold these frames one directly under the other."""
    def holds(frames):
        plain = [frame.removesuffix("_[i]") for frame in frames]
        return any(tuple(plain[at:at + len(chain)]) == chain
                   for at, frame in enumerate(plain) if frame == chain[0])
    return sum(weight for frames, weight in stacks if holds(frames))


@contextlib.contextmanager
def started(*command, **options):
    """A process that is killed, by its id, if it outlives the block. It must not have crashed unnoticed."""
    with subprocess.Popen([str(word) for word in command], **{**PIPES, **options}) as process:
        try:
            yield process
            if process.returncode is None:
                assert process.poll() not in CRASHES, f"{process.args} has crashed"
        except Exception:
            if process.poll() is not None:
                print(f"{process.args} has ended with status {process.returncode}")
            raise
        finally:
            process.kill()


@contextlib.contextmanager
def ready(*command, **options):
    """The same, once it has said that it is ready."""
    with started(*command, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def id_of(process):
    """As clrscope prints it. See as_on_linux.sh."""
    return int(Path(os.environ["WINEPREFIX"], "ids", str(process.pid)).read_text()) if ON_WINDOWS else process.pid


def ask(process, line=""):
    """Sends a line, and returns the one that answers it."""
    print(line, file=process.stdin, flush=True)
    answer = process.stdout.readline()
    assert answer, f"{process.args} has ended"
    return answer


def finish(process, timeout=60):
    """Closes its input, and returns its status and the rest of its output."""
    output, _ = process.communicate("", timeout=timeout * PATIENCE)
    return process.returncode, output


def record(pid, path, *options, seconds=1, **launch):
    clrscope("record", pid, "-d", f"{seconds}s", "-o", path, *options, timeout=seconds + 60, **launch)
    return Recording(path)


@contextlib.contextmanager
def recording_of(pid, path, *options):
    """Records for as long as the block lasts."""
    with started(CLRSCOPE, "record", pid, "-o", path, *options, stderr=subprocess.PIPE) as recorder:
        assert "until Ctrl-C" in recorder.stderr.readline()
        yield recorder
        recorder.send_signal(signal.SIGINT)
        _, messages = recorder.communicate(timeout=30 * PATIENCE)
        assert recorder.returncode == 0, messages


def collections_in(trace, host):
    """Those of a .nettrace file, as TraceEvent reads them."""
    return json.loads(subprocess.run([host, ORACLE, trace], capture_output=True, check=True).stdout)["collections"]


def assert_sees_busy_thread(recording):
    """Of `Probe serve`: it spins under a dynamic method, and now and then reads its clock."""
    stacks = recording.stacks("--metric", "cpu", "--thread", "busy")
    assert weight_of(stacks, "[dynamic] MadeEarlier", "Probe.Burn.Spin") == weight_of(stacks, "Probe.Burn.Spin") > sum(
        weight for _, weight in stacks) / 2
    assert all(frames[0] != "[truncated]" for frames, _ in stacks)


def sees_spinning(recording):
    """Of the probe's busy thread, however little of a CPU other tests leave it."""
    counters = recording.report()["recording"]
    return recording.seconds("Probe.Burn.Spin") > 0.7 * (
        counters["kernel_cpu_seconds"] - counters["agent_cpu_seconds"]) > 0


def kinds_of(report):
    return [finding["kind"] for finding in report["findings"]]


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds * PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def leftovers(pid):
    """What a session holds in the target: POSIX timers, perf events and threads of the agent."""
    def links():
        for path in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                yield os.readlink(path)

    def thread_names():
        for path in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                yield (path / "comm").read_text()

    timers = Path(f"/proc/{pid}/timers")
    return {"timers": timers.read_text().count("ID:") if timers.exists() else 0,
            "perf": sum("perf_event" in link for link in links()),
            "threads": sum(name == "clrscope-agent\n" for name in thread_names())}


IDLE_AGENT = {"timers": 0, "perf": 0, "threads": 1}
