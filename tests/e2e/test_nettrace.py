"""Traces of the runtime's EventPipe, against TraceEvent and against what the programs planted."""
import collections
import gzip
import json
import subprocess
import zipfile

import nettrace6
import pytest
from conftest import RUNTIMES
from harness import (ORACLE, OUTSIDE, PEER, PROBE, WEB, Recording, clrscope, collections_in, dotnet, environment,
                     kinds_of, roughly, started, weight_of)

SAMPLER = "Microsoft-DotNETCore-SampleProfiler:0:5"
# Collections with allocation ticks, modules, methods with their IL maps, locks and exceptions.
RUNTIME = "Microsoft-Windows-DotNETRuntime:0x2C019:5"
OUTSIDE_TRACES = ["HeartRateMonitor.10068", "mixed_managed_external_samples",
                  "eventpipe-dotnetcore5.0-win-x64-arraytypes", "eventpipe-dotnetcore6.0-win-x64-executioncheckpoints"]
needs_outside = pytest.mark.skipif(not OUTSIDE.exists(), reason="the outside files are not here")


def trace_of(version, path, providers, *workload, **variables):
    variables = environment(DOTNET_EnableEventPipe=1, DOTNET_EventPipeOutputPath=path, DOTNET_EventPipeConfig=providers,
                            **variables)
    done = subprocess.run([dotnet(version), PROBE, *map(str, workload)], env=variables, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, check=True, timeout=120)
    return Recording(path, done.stdout)


def counts_of(path, *options):
    return json.loads(clrscope("events", path, "--count", "--json", *options).stdout)


def spelled_alike(counts):
    """TraceEvent adds an opcode's number to a name, has none for two events, and names one by its first field."""
    names = {"EventID(200)": "GarbageCollection/IncreaseMemoryPressure",
             "EventID(201)": "GarbageCollection/DecreaseMemoryPressure",
             "GC/CommittedUsage": "GC/DynamicTraceEvent", "TestEvent3/24": "TestEvent3"}
    return {f"{provider}/{names.get(name, name)}": count
            for (provider, name), count in ((key.split("/", 1), count) for key, count in counts.items())}


def comparable(stacks):
    """Without what clrscope adds to a stack, and the frames that only dispatch an exception."""
    sums = collections.Counter()
    for frames, weight in stacks:
        sums[tuple(frame for frame in frames
                   if not frame.startswith(("[type] ", "[truncated]", "System.Runtime.EH.")))] += weight
    return sums


def assert_equal_to_trace_event(trace, folder, unpacked=None, without=()):
    """Returns the metrics that it compared."""
    theirs = json.loads(subprocess.run([dotnet(RUNTIMES[-1]), ORACLE, unpacked or trace, "all"], capture_output=True,
                                       check=True).stdout)
    assert counts_of(trace) == spelled_alike(theirs["events"]) != {}
    compared = {metric: stacks for metric, stacks in theirs["stacks"].items() if metric not in without}
    for metric, stacks in compared.items():
        # As folded stacks, their frames get the spelling of C#.
        (folder / "theirs").write_text("".join(f"{stack} {weight}\n" for stack, weight in stacks.items()))
        clrscope("export", trace, "--metric", metric, "--format", "pprof", "-o", folder / "ours")
        ours = Recording(folder / "ours").stacks("--metric", "samples" if metric in ("cpu", "wall") else metric)
        assert comparable(ours) == comparable(Recording(folder / "theirs").stacks()), metric
    return set(compared)


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("trace") / "exceptions.nettrace"
    return trace_of(RUNTIMES[-1], path, f"{SAMPLER},{RUNTIME}", "planted", "exceptions")


@pytest.mark.slow
@needs_outside
@pytest.mark.parametrize("name", OUTSIDE_TRACES)
def test_outside_traces(name, tmp_path):
    packed = OUTSIDE / f"{name}.nettrace.zip"
    with zipfile.ZipFile(packed) as archive:
        (tmp_path / "plain.nettrace").write_bytes(archive.read(archive.namelist()[0]))
    metrics = assert_equal_to_trace_event(packed, tmp_path, tmp_path / "plain.nettrace")
    if name.startswith("eventpipe"):
        baseline = (OUTSIDE / f"{name}.nettrace.baseline.txt").read_text("utf-8-sig")
        rows = [line.split(", ") for line in baseline.split("\n") if ", <Event " in line]
        assert rows and spelled_alike({row[0]: int(row[1]) for row in rows}).items() <= counts_of(packed).items()
    else:
        assert "wall" in metrics


@needs_outside
def test_fields_of_a_trace_from_windows():
    path = OUTSIDE / "eventpipe-dotnetcore5.0-win-x64-arraytypes.nettrace.zip"
    (event,) = json.loads(clrscope("events", path, "--json", "--name", "TestEvent2").stdout)
    assert (event["pid"], event["tid"], round(event["seconds"], 6)) == (26240, 23560, 2.421164)
    assert event["detail"].startswith("arg0=-1001479330 arg1=-1397908228 arg2=[1470938110,1725")
    assert "`clrscope events` lists what it has" in clrscope("report", path, status=1).stderr


@pytest.mark.also_on(11)
def test_a_fresh_trace(runtime, tmp_path):
    path = tmp_path / "fresh.nettrace"
    trace_of(runtime, path, f"{SAMPLER},{RUNTIME},Probe-Shop:0:5", "happenings")
    # The samples that these mark as managed are a stray few.
    without = {"cpu"} if runtime.startswith("9.") or runtime == "10.0.0" else set()
    compared = assert_equal_to_trace_event(path, tmp_path, without=without)
    assert compared == {"cpu", "wall", "alloc", "exceptions"} - without
    report = Recording(path).report()
    assert report["metric"] == ("wall" if without else "cpu") and "safe-point-samples" in kinds_of(report)
    assert weight_of(Recording(path).stacks("--metric", "exceptions"), "Probe.Happenings.ThrowAndCatch",
                     "[type] Probe.PlantedException") == 7
    events = json.loads(clrscope("events", path, "--json", "--name", "Ordered").stdout)
    assert [event["detail"] for event in events] == [f'item="tea\x1b[2J" count={index}' for index in range(7)]
    assert "\x1b" not in clrscope("events", path, "--name", "Ordered").stdout


def test_samples_stand_for_real_time_and_have_lines(runtime, tmp_path):
    own = trace_of(runtime, tmp_path / "own", f"{SAMPLER},{RUNTIME}", "versions", "slower")
    report = own.report("--function", "Versions.Run")
    assert "safe-point-samples" in kinds_of(report) and report["recording"]["format"] == "nettrace"
    assert report["function"]["lines"][0]["file"].endswith("Versions.cs")
    main = max(own.report("--metric", "wall")["threads"], key=lambda thread: thread["total"])
    assert 2 <= main["total"] / 1e9 <= report["recording"]["duration_seconds"] + 0.01


@pytest.mark.also_on(8)
def test_collections_and_locks(runtime, tmp_path):
    own = trace_of(runtime, tmp_path / "gc.nettrace", RUNTIME, "collections")
    theirs = collections_in(own.path, dotnet(runtime))
    ours = sorted(own.report("--metric", "gc")["collections"], key=lambda item: item["number"])
    assert [(item["number"], item["generation"], item["pinned_objects"]) for item in ours] == [
        (item["number"], item["generation"], item["pinned_objects"]) for item in theirs] != []
    assert ours[-1]["pause_seconds"] == pytest.approx(theirs[-1]["pause"], abs=1e-5)

    own = trace_of(runtime, tmp_path / "locks", RUNTIME, "planted", "monitor")
    site, truth = own.report("--metric", "locks")["sites"][0], json.loads(own.output.splitlines()[1])
    assert (site["count"], site["total"] / 1e9) == (truth["count"], roughly(truth["waited"]))


def test_sampled_allocations_are_weighted(newest, tmp_path, out):
    workload = ["allocations", "random", 2]
    own = trace_of(RUNTIMES[-1], tmp_path / "own", "Microsoft-Windows-DotNETRuntime:0x80000000000:4", *workload)
    clrscope("run", "--alloc", "-o", out, "--", newest, PROBE, *workload)
    ours, theirs = Recording(out).report(), own.report()
    assert theirs["method"] == "random" and theirs["total"] == pytest.approx(ours["total"], abs=3 * ours["error"])


def test_version_6(trace, tmp_path):
    path = tmp_path / "six.nettrace"
    path.write_bytes(nettrace6.converted(trace.path.read_bytes()))
    assert {"wall", "exceptions"} <= assert_equal_to_trace_event(path, tmp_path)
    assert counts_of(path) == counts_of(trace.path)
    assert Recording(path).stacks("--metric", "wall") == trace.stacks("--metric", "wall")


def linux_process(pid, program, functions):
    """Each function has 256 bytes, in a mapping with the id 1."""
    return [(pid, "System", 1, "ProcessCreate", {"NamespaceId": pid, "Name": program, "NamespaceName": "Unknown"}),
            (pid, "System", 3, "ProcessMapping", {"Id": 1, "StartAddress": 0x1000, "EndAddress": 0x11ff,
                                                  "FileOffset": 0, "FileName": "/lib/libc.so.6", "MetadataId": 0}),
            *((pid, "System", 4, "ProcessSymbol", {"Id": pid + start, "MappingId": 1, "StartAddress": start,
                                                   "EndAddress": start + 0xff, "Name": name})
              for start, name in zip([0x1000, 0x1100], functions))]


def test_waits_and_symbols_of_collect_linux(tmp_path):
    events = [*linux_process(7, "shop", ["main", "read"]), *linux_process(8, "bank", ["start", "poll"]),
              (7, "Events", 2, "cswitch", {"Value": 5 * 10**6}), (8, "Events", 2, "cswitch", {"Value": 10**6}),
              *[(7, "Events", 1, "cpu", {"Value": 1})] * 9]
    trace = Recording(tmp_path / "linux.nettrace")
    trace.path.write_bytes(nettrace6.of_universal_events(events, stack=[0x11ff, 0x10ff]))
    assert trace.stacks("--metric", "wall", "--process", 8) == [(["start", "poll"], 10**6)]
    assert trace.stacks("--metric", "cpu") == [(["main", "read"], 9 * 10**6)]
    # The first wait lasts from 9 ms to 14 ms.
    for end, blocked in [("9ms", 0), ("12ms", 3 * 10**6)]:
        threads = trace.report("--metric", "wall", "--process", 7, "--to", end)["threads"]
        assert sum(each["blocked"] for each in threads) == blocked


def test_the_samples_of_collect_linux(tmp_path):
    events = [*linux_process(7, "shop", ["main", "memcpy"]), *[(7, "Events", 1, "cpu", {"Value": 1})] * 5]
    path = tmp_path / "linux.nettrace"
    path.write_bytes(nettrace6.of_universal_events(events, stack=[0x1110, 0x1010]))
    assert_equal_to_trace_event(path, tmp_path)
    assert Recording(path).stacks() == [(["main", "memcpy"], 5 * 10**6)]
    assert 'Name="memcpy"' in clrscope("events", path).stdout
    assert clrscope("report", path).stdout.startswith("shop (pid 7)")


def test_packed_and_piped(trace, tmp_path):
    (tmp_path / "gz").write_bytes(gzip.compress(trace.path.read_bytes()))
    with zipfile.ZipFile(tmp_path / "zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("notes.txt", "about this trace")
        archive.write(trace.path, "traces/a.nettrace")
    assert counts_of(tmp_path / "gz") == counts_of(tmp_path / "zip") == counts_of(trace.path)
    with subprocess.Popen(["cat", trace.path], stdout=subprocess.PIPE) as source:
        piped = clrscope("events", "/dev/stdin", "--count", "--json", stdin=source.stdout)
    assert json.loads(piped.stdout) == counts_of(trace.path)


def test_a_cut_trace_gives_what_it_holds(trace, tmp_path):
    data, path = trace.path.read_bytes(), tmp_path / "cut"
    held = 0
    for name, content, end in nettrace6.older_blocks(data):
        held += len(list(nettrace6.older_rows(content))) if name == b"EventBlock" else 0
        if name == b"EventBlock":
            path.write_bytes(data[:end - 2])
            assert held == 1 or sum(counts_of(path).values()) == held - 1
    assert held > 1
    path.write_bytes(data[:data.index("Microsoft-Windows-DotNETRuntimeRundown".encode("utf-16-le"))])
    assert "is incomplete" in clrscope("events", path, "--count").stderr
    path.write_bytes(data[:60])
    assert "cut off inside its header" in clrscope("report", path, status=1).stderr


def test_damage_is_refused_or_salvaged(trace, tmp_path):
    data, path = trace.path.read_bytes(), tmp_path / "damaged"
    end = [end for _, _, end in nettrace6.older_blocks(data)][-2]
    path.write_bytes(data[:end] + b"\xff" * 100 + data[end + 100:])
    assert f"corrupt at byte {end}" in clrscope("report", path, status=1).stderr
    assert "incomplete" in kinds_of(Recording(path).report("--salvage"))


def test_missing_names_are_explained(runtime, tmp_path):
    own = trace_of(runtime, tmp_path / "own", SAMPLER, "planted", "exceptions", DOTNET_EventPipeRundown=0)
    report = own.report("--metric", "wall")
    assert "rundown off" in next(each["message"] for each in report["findings"] if each["kind"] == "no-rundown")
    assert "unlisted-code" not in kinds_of(report)


@pytest.mark.needs(PEER)
def test_code_that_the_rundown_leaves_out_is_counted(newest, tmp_path):
    with started(newest, WEB) as service:
        service.stdout.readline()
        subprocess.run([PEER, "collect", "-p", str(service.pid), "--duration", "00:00:00:01", "-o", tmp_path / "own"],
                       check=True, capture_output=True, stdin=subprocess.DEVNULL)
    # The thread that waits for sockets stands in such a call.
    report = Recording(tmp_path / "own").report("--metric", "wall")
    nameless = next(each["self"] for each in report["functions"] if each["name"] == "?!?")
    message = next(each["message"] for each in report["findings"] if each["kind"] == "unlisted-code")
    assert message.startswith(f"{nameless / report['total']:.1%} of the total")


@pytest.mark.slow
@pytest.mark.needs(PEER)
def test_the_speedscope_file_of_dotnet_trace(runtime, tmp_path):
    own = trace_of(runtime, tmp_path / "own.nettrace", SAMPLER, "versions", "old")
    subprocess.run([PEER, "convert", own.path, "--format", "speedscope"], capture_output=True, check=True)
    converted = Recording(tmp_path / "own.speedscope.json")
    assert converted.seconds("Probe.Versions.Run", "--metric", "wall") == pytest.approx(
        own.seconds("Probe.Versions.Run", "--metric", "wall"), rel=0.03)
    assert "CPU_TIME" not in converted.functions()
    assert converted.report()["metric"] == own.report()["metric"]
