"""What the heap tests share: the planted truth, and ways to take and read heaps."""
import contextlib
import json
import struct
import subprocess
from pathlib import Path

from harness import BUILD, HEAPS, clrscope, dotnet, environment, ready

# What "roots" plants, and what "busy" adds.
HELD = {"ByStatic": 1, "ByGenericStatic": 1, "ByStaticStruct": 1, "ByThreadStatic": 1, "ByGenericThreadStatic": 1,
        "ByStack": 1, "ByInterior": 1, "ByHandle": 800, "ByDependent": 1, "ByStructArray": 10, "ByPlugin": 1,
        "ByPin[]": 1}
BUSY = {**HELD, "BySpinner": 1, "ByThrower": 1}
COLLECTORS = {"workstation": {},
              "server": {"DOTNET_gcServer": 1, "DOTNET_GCDynamicAdaptationMode": 1},
              "segments": {"DOTNET_GCName": "libclrgc.so"},
              "server-segments": {"DOTNET_GCName": "libclrgc.so", "DOTNET_gcServer": 1}}


def runtime_folder(version):
    return BUILD / "runtimes" / version / "shared/Microsoft.NETCore.App" / version.split("-")[0]


def planted(version, *parts, collector="workstation", prefix=(), **variables):
    return ready(*prefix, dotnet(version), HEAPS, *parts, env=environment(**COLLECTORS[collector], **variables))


class Reader:
    """A process id, a snapshot or a core, with the options that open it. A subclass names its group of commands."""

    def __init__(self, target, *options):
        self.target = target
        self.options = options

    def run(self, command, *arguments, **more):
        return clrscope(self.group, command, self.target, *arguments, *self.options, **more)

    def text(self, command, *arguments, **more):
        return self.run(command, *arguments, **more).stdout

    def json(self, command, *arguments, **more):
        return json.loads(self.text(command, *arguments, "--json", **more))


class Heap(Reader):
    group = "heap"

    def sql(self, query):
        return [tuple(row.values()) for row in self.json("sql", query)]

    def types(self, *options):
        return {row["name"]: row for row in self.json("stats", *options)["types"]}

    def held(self, gaps=(), **more):
        """The live objects of the planted kinds. No gaps but the given ones may be named."""
        stats = self.json("stats", "--reachable", **more)
        assert {finding["kind"] for finding in stats["findings"]} <= set(gaps), stats["findings"]
        return {row["name"].removeprefix("Shop."): row["count"] for row in stats["types"]
                if row["name"].startswith(("Shop.By", "Shop.Dead"))}


def snapshot(pid, path, *options):
    clrscope("snapshot", pid, "-o", path, *options)
    return Heap(path)


def core(version, pid, path, kind="--withheap"):
    subprocess.run([runtime_folder(version) / "createdump", kind, "-f", path, str(pid)], check=True,
                   capture_output=True)
    return Heap(path, "--runtime", runtime_folder(version))


def all_children(pid):
    """Of every thread, zombies too."""
    found = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            found += map(int, (task / "children").read_text().split())
    return found


def stopped_threads(pid):
    count = 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            count += (task / "stat").read_text().rsplit(")", 1)[1].split()[0] in "tT"
    return count


def segments(path):
    """For each loaded one: where its header is, its offset, its address and its size."""
    with path.open("rb") as file:
        start, = struct.unpack_from("<Q", header := file.read(64), 32)
        file.seek(start)
        for index in range(struct.unpack_from("<H", header, 56)[0]):
            kind, _, offset, address, _, size, _, _ = struct.unpack("<IIQQQQQQ", file.read(56))
            if kind == 1:
                yield start + 56 * index, offset, address, size


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)
