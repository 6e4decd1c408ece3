"""What the benchmarks share: the programs, the two profilers, and the statistics."""
import contextlib
import json
import math
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[1] / "build"
CLRSCOPE = BUILD / "clrscope"
PEER = BUILD / "tools/dotnet-trace"
DOTNET = BUILD / "runtimes" / os.environ["RUNTIME"] / "dotnet"
RUNTIME = DOTNET.parent / "shared/Microsoft.NETCore.App" / os.environ["RUNTIME"]
DUMP = BUILD / "tools/dotnet-dump"
PROBE = BUILD / "dotnet/bin/Probe/release/Probe.dll"
WEB = BUILD / "dotnet/bin/Web/release/Web.dll"
ORACLE = BUILD / "dotnet/bin/Oracle/release/Oracle.dll"
HEAPS = BUILD / "dotnet/bin/Heaps/release/Heaps.dll"
SCRATCH = BUILD / "bench-scratch"
SCRATCH.mkdir(exist_ok=True)
RECORDING = SCRATCH / "bench.clrscope"
TRACE = SCRATCH / "bench.nettrace"
CORE = SCRATCH / "bench.core"
# Thread samples, and GC with allocations, contention, exceptions, threads and wait handles.
SAME_EVENTS = "Microsoft-Windows-DotNETRuntime:0x4000001C001:5"

Words = Sequence[object]
Stacks = list[tuple[list[str], float]]


def run(command: Words) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True,
                          stdin=subprocess.DEVNULL).stdout


def ended(command: Words) -> tuple[float, int, int]:
    """The seconds that a command takes, its largest resident size in bytes, and its status."""
    start = time.monotonic()
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    return time.monotonic() - start, usage.ru_maxrss * 1024, status


def measured(command: Words) -> tuple[float, int]:
    """The seconds and the bytes of a command that must succeed."""
    seconds, size, status = ended(command)
    assert status == 0, command
    return seconds, size


class Process:
    """A process that is talked to in lines."""

    def __init__(self, command: Words, env: dict[str, str] | None = None) -> None:
        self.popen = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE, text=True,
                                      stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env)
        self.pid = self.popen.pid

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.popen.kill()
        self.popen.communicate()

    def line(self) -> str:
        assert self.popen.stdout
        return self.popen.stdout.readline().strip()

    def ask(self, text: str = "") -> str:
        assert self.popen.stdin
        print(text, file=self.popen.stdin, flush=True)
        return self.line()

    def cpu_seconds(self) -> float:
        return time.clock_gettime(-8 * (self.pid + 1) + 2)

    def resident_mb(self) -> float:
        """Memory of its own, without mapped files."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) / 1024


def take_core(*program: object) -> None:
    """Of a program that has printed its first line."""
    with Process([DOTNET, *program]) as target:
        target.line()
        run([RUNTIME / "createdump", "--withheap", "-f", CORE, target.pid])
    os.sync()


@contextlib.contextmanager
def attached(command: Words) -> Iterator[Process]:
    """A profiler that has begun to record, and is stopped as by Ctrl-C."""
    with Process(command) as profiler:
        while "until Ctrl-C" not in (line := profiler.line()) and not line.startswith("Output File"):
            assert profiler.popen.poll() is None, line
        yield profiler
        profiler.popen.send_signal(signal.SIGINT)
        profiler.popen.wait(120)


def ours(pid: int, *options: object) -> contextlib.AbstractContextManager[Process]:
    return attached([CLRSCOPE, "record", pid, "-o", RECORDING, *options])


def peer(pid: int, *options: object) -> contextlib.AbstractContextManager[Process]:
    return attached([PEER, "collect", "-p", pid, "-o", TRACE, *options])


def load_on(service: Process) -> Process:
    return Process(["wrk", "-t1", "-c16", "-d1h", f"{service.line()}/products/20"])


def memory_table(*options: object) -> None:
    """The service's GC heap is capped and warm, so that what it grows by is the agent's."""
    seconds = int(os.environ.get("MEMORY_SECONDS", 60))
    rows = []
    capped = {**os.environ, "DOTNET_GCgen0size": "1000000", "DOTNET_gcServer": "0"}
    with Process([DOTNET, WEB], env=capped) as service, load_on(service):
        time.sleep(15)
        before = service.resident_mb()
        with ours(service.pid, *options) as recorder:
            for step in range(1, 4):
                time.sleep(seconds / 3)
                rows.append([f"{step * seconds // 3} s", f"{service.resident_mb() - before:.1f} MB",
                             f"{recorder.resident_mb():.1f} MB", f"{RECORDING.stat().st_size / 2**20:.1f} MB"])
    table(f"Memory, on the service at {' '.join(map(str, options))}",
          ["After", "Added to the target", "Recorder", "File"], rows)


def report(*options: object) -> Any:
    return json.loads(run([CLRSCOPE, "report", RECORDING, "--json", *options]))


def our_stacks(*options: object) -> Stacks:
    """In seconds or gigabytes."""
    folded = run([CLRSCOPE, "export", RECORDING, "--format", "folded", *options])
    rows = (line.rsplit(" ", 1) for line in folded.splitlines())
    return [(frames.split(";"), int(weight) / 1e9) for frames, weight in rows]


def peer_stacks() -> Stacks:
    """The peer's trace as stacks with seconds, through its own conversion to speedscope."""
    run([PEER, "convert", TRACE, "--format", "speedscope", "-o", SCRATCH / "peer"])
    data = json.loads((SCRATCH / "peer.speedscope.json").read_text())
    names = [frame["name"] if frame["name"].endswith("?") else frame["name"].split("!")[-1].split("(")[0]
             for frame in data["shared"]["frames"]]
    stacks: Stacks = []
    for thread in data["profiles"]:
        frames: list[str] = []
        last = 0.0
        for event in thread["events"]:
            if frames and event["at"] > last:
                stacks.append((list(frames), (event["at"] - last) / 1000))
            last = event["at"]
            if event["type"] == "O":
                frames.append(names[event["frame"]])
            else:
                frames.pop()
    return stacks


def interval(values: Sequence[float], unit: str, digits: int = 2) -> str:
    """The median with its 95% interval, from ranks: a shared machine's noise comes in bursts."""
    ordered = sorted(values)
    count = len(ordered)
    outside = max(rank for rank in range(count)
                  if rank == 0 or sum(math.comb(count, below) for below in range(rank + 1)) <= 0.025 * 2**count)
    return (f"{statistics.median(ordered):.{digits}f}{unit} "
            f"({ordered[outside]:.{digits}f} to {ordered[-1 - outside]:.{digits}f})")


def table(title: str, heads: Words, rows: Sequence[Words]) -> None:
    print(f"\n### {title}\n")
    for row in [heads, ["---"] * len(heads), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
