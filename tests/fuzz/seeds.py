"""Makes small real files of each format, for the fuzzer to start from. Arguments: a runtime and a folder."""
import gzip
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import etw
import nettrace6
from harness import BUILD, PROBE, clrscope, dotnet, environment
from heaps import core, planted
from minidumps import minidump

runtime, folder = sys.argv[1], Path(sys.argv[2])


def seed(target, name):
    (folder / target).mkdir(parents=True, exist_ok=True)
    return folder / target / name


for workload in ["exceptions", "monitor"]:
    recording = seed("recording", workload)
    clrscope("run", "--all", "--nativemem", "--callbacks", "--async", "--requests", "--rate", 20, "-o", recording, "--",
             dotnet(runtime), PROBE, "planted", workload)
    for form in ["folded", "speedscope", "pprof"]:
        clrscope("export", recording, "--metric", "wall", "--thread", "dotnet", "--format", form, "-o",
                 seed(form, workload))
    seed("pprof", workload).write_bytes(gzip.decompress(seed("pprof", workload).read_bytes()))
seed("folded", "wide").write_text("a;b_[i] 3\r\n", "utf-16")
seed("folded", "packed").write_bytes(gzip.compress(b"Shop!Shop.Cart+<Add>d__1.MoveNext() 1\nvoid [A] B::C() 2\n"))
seed("chrome", "slices").write_text(
    '{"traceEvents":[{"ph":"M","name":"thread_name","tid":1,"args":{"name":"t"}},{"ph":"B","name":"a","ts":1,"tid":1},'
    '{"ph":"X","name":"b","ts":2,"dur":1.5,"tid":1},{"ph":"E","ts":9,"tid":1}]}')
seed("perf", "stacks").write_text(
    "a b 1/2 [001] 3.5: 10 cpu-clock:u:\n\t1f f+0x1 (inlined)\n\t1f void [A] B::C() (/x)\n\n"
    "a 2 4.5: cycles: 2f [unknown] (/y (deleted))\n")
seed("pprof_text", "heap").write_text(
    "heap profile: 1: 2 [3: 4] @ heap/8\n1: 2 [3: 4] @ 0x10 0x20\n#\t0x10\tf+0x1\ta.go:1\n"
    "1: 2 [3: 4] @ 0x10\nMAPPED_LIBRARIES:\n1-30 r-xp 0 0:0 1 /lib\n")
seed("pprof_text", "mutex").write_text("--- mutex:\ncycles/second=10\nsampling period=2\n5 1 @ 0x10\n")
seed("speedscope", "events").write_text(
    '{"shared":{"frames":[{"name":"a"},{"name":"CPU_TIME"}]},"profiles":[{"type":"evented","unit":"milliseconds",'
    '"events":[{"type":"O","frame":0,"at":0},{"type":"O","frame":1,"at":1},{"type":"C","frame":1,"at":2.5}]}]}')

for name, providers in {"samples": "Microsoft-DotNETCore-SampleProfiler:0:5,Microsoft-Windows-DotNETRuntime:0x2C019:5",
                        "collections": "Microsoft-Windows-DotNETRuntime:1:4", "monitor":
                        "Microsoft-Windows-DotNETRuntime:0x4000:4"}.items():
    trace = seed("nettrace", name)
    workload = {"samples": ["planted", "exceptions"], "collections": ["collections"], "monitor": ["planted", "monitor"]}
    subprocess.run([dotnet(runtime), PROBE, *workload[name]], stdin=subprocess.DEVNULL, capture_output=True, check=True,
                   env=environment(DOTNET_EnableEventPipe=1, DOTNET_EventPipeOutputPath=trace,
                                   DOTNET_EventPipeConfig=providers, DOTNET_EventPipeRundown=0))
    seed("nettrace", f"{name}-6").write_bytes(nettrace6.converted(trace.read_bytes()))

for bits in [32, 64]:
    shop = etw.shop(bits)
    shop.modern(90, 100, 101, etw.IMAGE_ID, 0, b"\2\0ab\1", [(12, b"\0\0Own\0"), (11, b"\0\0\0A\0b\0\x98\1c\0\x44")])
    shop.save(seed("etl", str(bits)), most=900)

with planted(runtime, "roots") as target:
    clrscope("snapshot", target.pid, "--values", "-o", seed("snapshot", "roots"))
    core(runtime, target.pid, seed("core", "roots"), "--normal")
clrscope("export", seed("snapshot", "roots"), "--format", "gcdump", "-o", seed("gcdump", "roots"))
# Of the core, the headers and the notes.
data = seed("core", "roots").read_bytes()
_, _, offset, _, _, size = struct.unpack_from("<IIQQQQ", data, struct.unpack_from("<Q", data, 32)[0])
seed("core", "roots").write_bytes(data[:offset + size + 4096])
shutil.copy(BUILD / "dotnet/bin/Old/release/Old.pdb", seed("pdb", "old"))
shutil.copy(PROBE.with_suffix(".pdb"), seed("pdb", "probe"))
seed("minidump", "planted").write_bytes(minidump())
