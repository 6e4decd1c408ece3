"""ETW traces: those of PerfView's tests beside TraceEvent, and planted ones for what those lack."""
import collections
import json
import random
import re
import struct
import uuid
import zipfile

import etl_files
import pytest
from conftest import RUNTIMES
from etw import CORECLR, JITTED, LIBRARY, NTDLL, RUNTIME, Trace, shop, wide
from harness import ORACLE, OUTSIDE, Recording, clrscope, dotnet, environment, kinds_of, output_of

needs_outside = pytest.mark.skipif(not OUTSIDE.exists(), reason="the outside files are not here")
MACHINE = OUTSIDE / "net.4.5.2.x64.etl.zip"
SESSION = OUTSIDE / "diaghub-dotnetcore3.1-win-x64-diagsession.zip"
MS = 10**6
OWN = "11111111-2222-3333-4444-555555555555"


def counts_of(path, *options):
    return json.loads(clrscope("events", path, "--count", "--json", *options).stdout)


def details_of(path, name):
    return [event["detail"] for event in json.loads(clrscope("events", path, "--json", "--name", name).stdout)]


def folded(path, *options):
    return {";".join(frames): weight for frames, weight in Recording(path).stacks(*options)}


def oracle(archive, folder):
    (folder / "trace.btl").write_bytes(etl_files.as_btl(etl_files.events_of_archive(archive)))
    return json.loads(output_of(dotnet(RUNTIMES[-1]), ORACLE, folder / "trace.btl", "all"))


@needs_outside
@pytest.mark.parametrize("name", ["net.4.5.2.x64", "gcevents", "primitive-types"])
def test_each_count_equals_the_baseline(name):
    baseline = re.findall(r"^COUNT (.*):(\d+)$", (OUTSIDE / f"{name}.baseline.txt").read_text("utf-8-sig"), re.M)
    ours = counts_of(OUTSIDE / f"{name}.etl.zip")
    assert baseline and {event: ours.get(event) for event, _ in baseline} == {event: int(n) for event, n in baseline}


@needs_outside
def test_fields_of_each_kind_of_description():
    # The file declares int64_type as unsigned. TraceEvent shows every such field as signed.
    assert details_of(OUTSIDE / "primitive-types.etl.zip", "PrimitiveTypesTest")[0].startswith(
        'string_type="Mercury" boolean_type=false char_type=M int16_type=-51 int32_type=-102 uint16_type=51 '
        f"uint32_type=102 int64_type={2**64 - 204} uint64_type=204 guid_type=0ad614c4-0ef4-4225-8")
    baseline = (OUTSIDE / "net.4.5.2.x64.baseline.txt").read_text("utf-8-sig")
    for name, field in [("PerfView/StopReason", "message"), ("DNS-Client/DnsServerForInterface", "Interface"),
                        ("Kernel/Process/Start", "CommandLine")]:
        start = re.search(rf"{name} .*? {field}=(.*?)(\.\.\.)?; ", baseline)[1]
        assert f'{field}="{start}' in details_of(MACHINE, f"*{name}")[0]


def as_compared(frames, metric):
    """Without markers, and without the frames that only log an event."""
    frames = [frame.lower() for frame in frames if not frame.startswith(("[gc]", "[runtime]", "[trunc", "[type]"))]
    while metric != "cpu" and frames and frames[-1].startswith(("clr.dll+", "ntdll.dll+")):
        frames.pop()
    return tuple(frames)


def is_part_of(theirs, ours):
    """TraceEvent may lack a module, the callers of a system call, or the whole stack of a sample."""
    return theirs == ("none",) or len(theirs) <= len(ours) and all(
        one == other or one.startswith("+") for one, other in zip(theirs[::-1], ours[::-1]))


@needs_outside
@pytest.mark.slow
def test_stacks_and_collections_equal_trace_events(tmp_path):
    theirs = oracle(MACHINE, tmp_path)
    for metric, rows in theirs["stacks"].items():
        # As folded stacks, their frames get the spelling of C#.
        (tmp_path / "theirs").write_text(
            "".join(f"{';'.join(row['frames']) or 'none'} {row['weight']}\n" for row in rows))
        sums = [collections.Counter(), collections.Counter()]
        for into, stacks in zip(sums, [Recording(tmp_path / "theirs").stacks(),
                                       Recording(MACHINE).stacks("--metric", metric, "--addresses", "--process", "*")]):
            for frames, weight in stacks:
                into[as_compared(frames, metric)] += weight
        assert sums[0].total() == sums[1].total()
        only_theirs, only_ours = sums[0] - sums[1], sums[1] - sums[0]
        assert only_theirs.total() == (65 * MS if metric == "cpu" else 0)
        assert all(any(is_part_of(each, own) for own in only_ours) for each in only_theirs)
    assert set(theirs["stacks"]) == {"cpu", "alloc", "exceptions"}
    ours = Recording(MACHINE).report("--metric", "gc")["collections"]
    assert len(ours) == 264 and sorted((each["number"], each["generation"]) for each in ours) == sorted(
        (each["number"], each["generation"]) for each in theirs["collections"])
    assert sum(each["pause_seconds"] for each in ours) == pytest.approx(
        sum(each["pause"] for each in theirs["collections"]), rel=0.01)


@needs_outside
@pytest.mark.slow
def test_a_session_of_visual_studio_in_each_container(tmp_path):
    ours = counts_of(SESSION)
    theirs = {name: count for name, count in oracle(SESSION, tmp_path)["events"].items() if "(" not in name}
    assert len(theirs) > 30 and {name: ours.get(name) for name in theirs} == theirs
    zipfile.ZipFile(SESSION).extractall(tmp_path)
    [first] = tmp_path.glob("*/diaghub.etl")
    output_of("gcab", "--create", "--zip", "--nopath", tmp_path / "Report.diagsession", *first.parent.iterdir())
    assert counts_of(first) == counts_of(tmp_path / "Report.diagsession") == ours
    assert Recording(SESSION).report("--metric", "jit")["samples"] == 5409


@needs_outside
def test_every_command_reads_a_trace(tmp_path):
    report = Recording(MACHINE).report()
    assert (report["metric"], report["samples"], report["recording"]["complete"]) == ("cpu", 6320, True)
    assert report["recording"]["metrics"] == ["cpu", "alloc", "gc", "exceptions", "jit"]
    # .NET Framework 4.5 does not tell the size before a GC, and two of the 33 processes have GCs.
    assert {each["before"] for each in Recording(MACHINE).report("--metric", "gc")["collections"]} == {None}
    assert "all: 0.2% of the time" in clrscope("report", MACHINE, "--metric", "gc").stdout
    assert json.loads(clrscope("diff", MACHINE, MACHINE, "--json").stdout)["total"]["verdict"] == "same"
    for form in ["pprof", "speedscope", "firefox", "perfetto", "page"]:
        clrscope("export", MACHINE, "--format", form, "-o", tmp_path / form)
    assert Recording(tmp_path / "pprof").report()["total"] == report["total"] == 6320 * MS


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("order", [list, lambda buffers: buffers[::-1]])
def test_running_blocked_and_ready_time(bits, order, tmp_path):
    path = shop(bits).save(tmp_path / "shop.etl", most=400, order=order)
    work, wait = "ntdll.dll!?;Shop.Cart.Work", "ntdll.dll!?;Shop.Cart.Work;Shop.Cart.Wait;ntdll.dll!?;ntoskrnl.exe!?"
    assert folded(path) == {work: 30 * MS}
    assert folded(path, "--metric", "wall") == {work: 30 * MS, wait: 55 * MS}
    report = Recording(path).report("--metric", "wall")
    assert report["categories"]["blocked"] == 50 * MS
    assert [each["name"] for each in report["processes"] if each["total"]] == ["Shop"]


def test_ids_addresses_and_keys_that_are_used_again(tmp_path):
    trace = Trace()
    for start, name in [(1, "First"), (10, "Second")]:
        trace.process(start, 100, f"{name}.exe", name, 101)
        for offset, file in [(1, "one"), (4, "two")]:
            trace.image(start + offset, 100, LIBRARY, f"{name}-{file}.dll")
            trace.sample(start + offset + 1, 100, 101, LIBRARY + offset)
            trace.kernel(start + offset + 1, 24, 38,
                         struct.pack("<QIIQ", trace.ticks(start + offset + 1), 100, 101, 77))
            trace.kernel(start + offset + 1.5, 24, 35, trace.pointers(77, LIBRARY + offset, NTDLL))
            trace.image(start + offset + 2, 100, LIBRARY, f"{name}-{file}.dll", opcode=2)
    trace.sample(20, 100, 101, 0x5000)
    path = trace.save(tmp_path / "again.etl")
    assert folded(path, "--process", "First", "--addresses") == {
        "ntdll.dll+0x0;First-one.dll+0x1": MS, "ntdll.dll+0x0;First-two.dll+0x4": MS}
    assert folded(path, "--process", "Second") == {
        "ntdll.dll!?;Second-one.dll!?": MS, "ntdll.dll!?;Second-two.dll!?": MS, "[truncated];?!?": MS}


def test_locks_exceptions_and_the_collectors_time(tmp_path):
    trace = shop()
    stack = [(6, bytes(8) + trace.pointers(NTDLL + 5, CORECLR + 5, JITTED + 9, NTDLL + 1))]
    trace.modern(100, 100, 101, RUNTIME, 81, bytes(3), stack)
    trace.modern(107, 100, 101, RUNTIME, 91, bytes(3))
    for time, event in (108, 81), (109, 91):
        trace.modern(time, 100, 101, RUNTIME, event, b"\1\0\0")  # for one of the runtime's own locks
    trace.modern(110, 100, 101, RUNTIME, 80, wide("Shop.Oops", "no\x1b") + bytes(16))
    trace.modern(110.1, 100, 101, RUNTIME, 82, struct.pack("<4xI", 1) + trace.pointers(JITTED + 0x108))
    trace.modern(120, 100, 101, RUNTIME, 9, struct.pack("<IIH", 1, 0, 0))
    trace.sample(121, 100, 101, CORECLR + 7, CORECLR + 6, JITTED + 8, NTDLL + 1)
    trace.modern(122, 100, 101, RUNTIME, 3, bytes(2))
    trace.sample(123, 100, 101, CORECLR + 6, JITTED + 8, NTDLL + 1)
    path = trace.save(tmp_path / "runtime.etl")
    assert folded(path, "--metric", "locks") == {"ntdll.dll!?;Shop.Cart.Work": 7 * MS}
    assert "owned by an unknown thread" in clrscope("report", path, "--metric", "locks").stdout
    assert folded(path, "--metric", "exceptions") == {"Shop.Cart.Wait;[type] Shop.Oops": 1}
    categories = Recording(path).report()["categories"]
    assert (categories["user"], categories["gc"], categories["runtime"]) == (30 * MS, 2 * MS, 2 * MS)


MANIFEST = """<instrumentationManifest><instrumentation><events><provider name="Shop-Orders"><events>
    <event value="1" symbol="Placed" template="t"/><event value="2" task="Import" opcode="win:Start"/></events>
    <templates><template tid="t"><data name="item" inType="win:UnicodeString"/><data name="size" inType="win:UInt32"/>
    <data name="code" inType="win:Binary" length="size"/><data name="at" inType="win:Pointer"/></template></templates>
    </provider></events></instrumentation></instrumentationManifest>""".encode()


def test_a_manifest_at_the_end_and_an_event_that_describes_itself(tmp_path):
    trace = Trace(32)
    trace.modern(1, 7, 8, OWN, 1, wide("té\x1b") + struct.pack("<I2BI", 2, 3, 4, 255))
    trace.modern(2, 7, 8, OWN, 2, b"")
    trace.modern(3, 7, 8, OWN, 3, b"\xab")
    for number, chunk in [(1, MANIFEST[100:]), (0, MANIFEST[:100])]:
        trace.modern(4, 7, 8, OWN, 0xFFFE, struct.pack("<4B2H", 1, 1, 0, 0x5B, 2, number) + chunk)
    schema = b"\0\0\0Sent\0sizes\0\x47to\0\x98\x02name\0\x16known\0\x84\x03"
    trace.modern(5, 7, 8, str(uuid.UUID(int=5)), 0, struct.pack("<H2iH", 2, -1, 2, 4) + wide("ab")[:4] + b"\1",
                 [(12, b"\0\0Mail\0"), (11, schema)])
    path = trace.save(tmp_path / "own.etl")
    events = [(each["name"], each["detail"]) for each in json.loads(clrscope("events", path, "--json").stdout)]
    assert [each for each in events if "Manifest" not in each[0]][1:] == [
        ("Shop-Orders/Placed", 'item="té\x1b" size=2 code=[3,4] at=0xff'), ("Shop-Orders/Import/Start", ""),
        ("Shop-Orders/EventID(3)", "data=ab"), ("Mail/Sent", 'sizes=[-1,2] name="ab" known=true')]
    assert "\x1b" not in clrscope("events", path).stdout
    assert "`clrscope events` lists what it has" in clrscope("report", path, status=1).stderr


def test_files_that_are_cut_damaged_or_have_lost_events(tmp_path):
    path = tmp_path / "shop.etl"
    data = shop().data(most=600)
    buffers = etl_files.buffers_of(shop().events, 600)
    for size in [len(data) - 10, len(data) - len(buffers[-1])]:
        path.write_bytes(data[:size])
        assert "incomplete" in kinds_of(Recording(path).report())
    last = len(data) - len(buffers[-1])
    path.write_bytes(data[:last + 74] + b"\x77" + data[last + 75:])
    assert f"corrupt at byte {last}" in clrscope("report", path, status=1).stderr
    assert not Recording(path).report("--salvage")["recording"]["complete"]
    path.write_bytes(data + bytes(4096))
    assert Recording(path).report()["recording"]["complete"]
    lossy = shop()
    lossy.lost = 3
    assert Recording(lossy.save(path)).report()["lost"] == 3
    chance = random.Random(1)
    for _ in range(40):
        changed = bytearray(data)
        for _ in range(4):
            changed[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(changed)
        clrscope("events", path, "--salvage", status={0, 1})


LIBRARY_SOURCE = """
__declspec(dllexport) int plain(int value) { return value * 3; }
namespace shop { struct Cart { int add(int); }; int Cart::add(int value) { return value + 7; } }
int precompiled() asm("Shop.Cart+<Save>d__1.MoveNext()$##6000012");
int precompiled() { return 5; }
"""


@pytest.fixture(scope="module", params=["with sizes", "only public"])
def library(request, tmp_path_factory):
    """A PDB from LLVM's linker, its GUID and age, and the places of its functions."""
    folder = tmp_path_factory.mktemp("pdb")
    (folder / "a.cpp").write_text(LIBRARY_SOURCE)
    output_of("clang-19", "--target=x86_64-pc-windows-msvc", "-c", "a.cpp", "-o", "a.obj",
              *["-g", "-gcodeview"] * (request.param == "with sizes"), cwd=folder)
    output_of("lld-link-19", "/dll", "/noentry", "/debug", "/nodefaultlib", "/out:Own.dll", "/map:map", "a.obj",
              cwd=folder)
    guid, age = struct.unpack_from("<16sI", (folder / "Own.dll").read_bytes().split(b"RSDS")[1])
    places = re.findall(r"^ 0001:\w+ +\S+ +0*180(\w{6}) ", (folder / "map").read_text(), re.M)
    return folder / "Own.pdb", uuid.UUID(bytes_le=guid), age, [int(each, 16) for each in places], request.param


def trace_with(library, path, name="Own.dll", other_age=0):
    _, guid, age, places, _ = library
    trace = Trace()
    trace.process(0, 100, "Shop.exe", "Shop.exe", 101)
    trace.image(1, 100, LIBRARY, name, pdb=(guid, age + other_age, r"D:\out\Own.pdb"))
    for index, place in enumerate([*places, 0xF000]):
        trace.sample(2 + index, 100, 101, LIBRARY + place + 1, NTDLL)
    return trace.save(path)


def leaves(path, *options, **launch):
    text = clrscope("export", path, "--format", "folded", *options, **launch).stdout
    return {line.rsplit(" ", 1)[0].split(";")[-1] for line in text.splitlines()}


@pytest.mark.slow
def test_names_from_a_pdb_in_a_folder_an_archive_or_on_a_server(library, file_server, tmp_path):
    pdb, guid, age, _, kind = library
    path = trace_with(library, tmp_path / "own.etl")
    names = leaves(path, "--symbols", pdb.parent)
    assert leaves(path) == {"Own.dll!?"} and len(names) == 4 and {"plain", "shop::Cart::add", "Own.dll!?"} < names
    assert leaves(trace_with(library, tmp_path / "old.etl", other_age=1), "--symbols", pdb.parent) == {"Own.dll!?"}
    if kind == "only public":
        precompiled = trace_with(library, tmp_path / "ni.etl", "Own.ni.dll")
        assert "Shop.Cart.Save" in leaves(precompiled, "--symbols", pdb.parent)
    with zipfile.ZipFile(tmp_path / "own.etl.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, "own.etl")
        archive.writestr(rf"symbols\Own.pdb\{guid.hex}{age}\Own.pdb", pdb.read_bytes())
    assert leaves(tmp_path / "own.etl.zip") == names
    served, url, _ = file_server
    (served / f"own.pdb/{guid.hex}{age:X}").mkdir(parents=True)
    (served / f"own.pdb/{guid.hex}{age:X}/own.pdb").write_bytes(pdb.read_bytes())
    assert leaves(path, "--symbol-server", url, env=environment(XDG_CACHE_HOME=tmp_path)) == names
    (tmp_path / "damaged").mkdir()
    chance = random.Random(2)
    for _ in range(20):
        changed = bytearray(pdb.read_bytes())
        for _ in range(300):
            changed[chance.randrange(32, len(changed))] = chance.randrange(256)
        (tmp_path / "damaged/Own.pdb").write_bytes(changed)
        assert leaves(path, "--symbols", tmp_path / "damaged")
