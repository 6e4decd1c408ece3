"""Each export has the report's totals when its real consumer reads it, and when clrscope reads it back."""
import collections
import importlib
import json
import re
from pathlib import Path

import jsonschema
import pytest
from harness import BUILD, Recording, clrscope, environment, output_of, started, wait_until
from stored import stored

CONSUMERS = BUILD / "consumers"
NODE = CONSUMERS / "node/bin/node"
SPEEDSCOPE = CONSUMERS / "node_modules/speedscope/dist/release"
FIREFOX = CONSUMERS / "node_modules/@firefox-devtools/profiler-cli/dist/profiler-cli.js"
PERFETTO = next(CONSUMERS.glob("files/**/web_dist/v*/engine_bundle.js"), CONSUMERS / "absent")
OTLP = next(CONSUMERS.glob("files/**/opentelemetry/proto/profiles"), CONSUMERS / "absent")


class Case:
    def __init__(self, recording, metric, function, folder):
        self.recording, self.function, self.folder = recording, function, folder
        self.options = ["--metric", metric]
        self.report = recording.report(*self.options)
        self.total = self.report["total"]
        self.part = recording.functions(*self.options)[function]["total"]
        assert 0 < self.part < self.total

    def export(self, form):
        clrscope("export", self.recording.path, "--format", form, "-o", self.folder / form, *self.options)
        return self.folder / form


@pytest.fixture(scope="module", params=["cpu", "wall", "alloc", "exceptions"])
def case(request, tmp_path_factory):
    name, function = {"cpu": ("names", "Probe.Names.Fetch"), "wall": ("names", "Probe.Names.Fetch"),
                      "alloc": ("warehouse", "Warehouse.Dispatcher.PrintLabel"),
                      "exceptions": ("exceptions", "Probe.Thrown.Throws")}[request.param]
    return Case(stored(name), request.param, function, tmp_path_factory.mktemp(request.param))


@pytest.mark.parametrize("form", ["folded", "pprof", "speedscope"])
def test_it_reads_back(case, form):
    def plain(stacks):
        sums = collections.Counter()
        for frames, weight in stacks:
            sums[tuple(frame.removesuffix("_[i]") for frame in frames)] += weight
        return sums

    back = Recording(case.export(form))
    report = back.report(*(case.options if form == "folded" else []))
    assert (report["metric"], report["unit"], report["total"]) == (case.options[1], case.report["unit"], case.total)
    assert plain(back.stacks(*case.options)) == plain(case.recording.stacks(*case.options))


def test_pprof(case):
    unit = {"nanoseconds": "ns", "bytes": "B", "count": ""}[case.report["unit"]]
    text = output_of("go", "tool", "pprof", "-top", "-symbolize=none", "-nodefraction=0", f"-unit={unit or 'minimum'}",
                     case.export("pprof"))
    assert re.search(rf"of (\d+){unit} total", text)[1] == str(case.total)
    row = next(line for line in text.splitlines() if line.removesuffix(" (inline)").endswith(f" {case.function}"))
    assert row.split()[3] == f"{case.part}{unit}"


def test_a_function_that_was_inlined_into_several_modules_stays_one_in_pprof(tmp_path):
    own, exported = stored("warehouse"), Recording(tmp_path / "out.pb.gz")
    clrscope("export", own.path, "--format", "pprof", "-o", exported.path)
    before, after = (sorted((row["name"], row["self"], row["total"]) for row in recording.report()["functions"])
                     for recording in (own, exported))
    assert after == before


@pytest.mark.needs(SPEEDSCOPE)
def test_speedscope(case):
    data = json.loads(case.export("speedscope").read_text())
    jsonschema.validate(data, json.loads((SPEEDSCOPE / "file-format-schema.json").read_text()))
    names = [frame["name"] for frame in data["shared"]["frames"]]
    rows = [row for thread in data["profiles"] for row in zip(thread["samples"], thread["weights"], strict=True)]
    assert sum(weight for _, weight in rows) == case.total == sum(thread["endValue"] for thread in data["profiles"])
    assert sum(weight for stack, weight in rows if case.function in (names[at] for at in stack)) == case.part


@pytest.mark.needs(NODE, FIREFOX)
def test_firefox(case):
    variables = environment(PROFILER_CLI_SESSION_DIR=case.folder)

    def functions_of(thread):
        return json.loads(output_of(NODE, FIREFOX, "thread", "functions", "--session", "own", "--thread",
                                    f"t-{thread}", "--json", "--limit", "9999", env=variables))["functions"]

    path, log = case.export("firefox"), case.folder / "own.log"
    # Its `load` gives the daemon only half a second to start, and a client that comes early deletes the session.
    with started(NODE, FIREFOX, "--daemon", path, "--session", "own", env=variables):
        wait_until(lambda: log.exists() and "Profile loaded successfully" in log.read_text(), 60)
        functions = [row for index in range(len(json.loads(path.read_text())["threads"]))
                     for row in functions_of(index)]
    scale = 1e6 if case.report["unit"] == "nanoseconds" else 1
    assert sum(row["selfSamples"] for row in functions) * scale == pytest.approx(case.total, rel=1e-5)
    assert sum(row["totalSamples"] for row in functions if row["name"] == case.function) * scale == pytest.approx(
        case.part, rel=1e-5)


@pytest.mark.needs(NODE, PERFETTO)
def test_perfetto(case):
    if case.report["unit"] == "nanoseconds":
        queries = ["SELECT sum(dur) FROM slice WHERE depth = 0 AND name NOT LIKE '[gc] gen%'",
                   f"""SELECT sum(dur) FROM slice own WHERE name = '{case.function}' AND NOT EXISTS (
                           SELECT 1 FROM ancestor_slice(own.id) above WHERE above.name = own.name)"""]
    else:
        queries = ["SELECT sum(size) FROM heap_profile_allocation",
                   f"""WITH RECURSIVE under(id) AS (
                           SELECT site.id FROM stack_profile_callsite site JOIN stack_profile_frame frame
                           ON frame.id = site.frame_id WHERE frame.name = '{case.function}'
                           UNION SELECT site.id FROM stack_profile_callsite site JOIN under
                           ON site.parent_id = under.id)
                       SELECT sum(size) FROM heap_profile_allocation WHERE callsite_id IN under"""]
    faults = "SELECT coalesce(group_concat(name), 'none') FROM stats WHERE severity != 'info' AND value > 0"
    results = output_of(NODE, Path(__file__).with_name("perfetto.mjs"), PERFETTO.parent, case.export("perfetto"),
                        faults, *queries)
    assert json.loads(results.splitlines()[-1]) == ["none", str(case.total), str(case.part)]


@pytest.mark.needs(OTLP)
def test_otlp(case, monkeypatch):
    monkeypatch.syspath_prepend(OTLP.parents[2])
    service = importlib.import_module("opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2")
    request = service.ExportProfilesServiceRequest.FromString(case.export("otlp").read_bytes())
    size = request.ByteSize()
    request.DiscardUnknownFields()
    assert request.ByteSize() == size
    tables = request.dictionary
    for field, table in tables.ListFields():
        zeros = {"trace_id": bytes(16), "span_id": bytes(8)} if field.name == "link_table" else {}
        empty = type(table[0])(**zeros)
        assert table[0] == empty

    def names(sample):
        return [tables.string_table[tables.function_table[line.function_index].name_strindex]
                for at in tables.stack_table[sample.stack_index].location_indices
                for line in tables.location_table[at].lines]

    (profile,) = (each for resource in request.resource_profiles for each in resource.scope_profiles[0].profiles)
    assert tables.string_table[profile.sample_type.unit_strindex] == case.report["unit"]
    assert sum(sum(sample.values) for sample in profile.samples) == case.total
    assert sum(sum(sample.values) for sample in profile.samples if case.function in names(sample)) == case.part
