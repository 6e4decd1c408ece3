"""`--io`: every outgoing operation, against real servers."""
import contextlib
import gzip
import json
import os
import shutil
import subprocess
import time

import pytest
from conftest import RUNTIMES
from harness import CLRSCOPE, MAIN_PROFILER, Recording, clrscope, environment, kinds_of, recording_of, roughly, started
from lending import LENDING, ask_for, marked_line
from lent import lending, load
from service import endpoints_of

DATABASES = ["postgres", "mariadb", "sqlite"]
TURNS = 10
ENTITIES = [f"/entities/{name}" for name in DATABASES]
EXACT = [*(f"/sql/{name}" for name in DATABASES), "/http", "/tls", "/nested", "/grpc", "/redis", "/files"]
OPEN = "(wait for a connection)"


def made_at(report, mark):
    """The operations of a marked line, by their texts."""
    line = marked_line("Calls.cs", mark)
    return {each["text"]: each for each in report["operations"]
            if each["line"] == line and each["file"].endswith("/Calls.cs")}


def counts_at(report, mark):
    return {text: each["count"] for text, each in made_at(report, mark).items()}


def unpacked(path):
    """The bodies of a recording's chunks."""
    data, at, bodies = path.read_bytes(), 16, b""
    while at < len(data):
        size = int.from_bytes(data[at + 12:at + 16], "little")
        bodies += data[at + 40:at + 40 + size]
        at += 40 + size
    return subprocess.run(["zstd", "-d"], input=bodies, capture_output=True, check=True).stdout


def assert_has_statements(report, count):
    assert counts_at(report, "synchronous") == {"select ?, ? as literal": count}
    assert counts_at(report, "three readers") == {"select ? as three union all select ? union all select ?": 3 * count}
    assert counts_at(report, "Dapper") == {"select @name as dapper": count}


def assert_has_entities(report):
    assert counts_at(report, "opens a context")[OPEN] == 2 * TURNS
    assert counts_at(report, "maps") == {"select ? as mapped": 3 * TURNS}
    assert [(each["count"], each["blocking"]) for each in made_at(report, "changes").values()] == [
        (3 * TURNS, 2 * TURNS)]
    assert sum(counts_at(report, "commits").values()) == 3 * TURNS
    assert [each["count"] for each in made_at(report, "is refused").values()] == [3 * TURNS]


def assert_has_http(report, servers):
    http, https, http2 = servers.partner.split()
    assert counts_at(report, "gets") == {f"GET {http}/books/{{id}}/copies": TURNS}
    assert counts_at(report, "puts") == {f"PUT {http}/books/{{id}}/copies": TURNS}
    assert counts_at(report, "posts") == {f"POST {http}/wait/{{id}}": TURNS}
    assert counts_at(report, "fans out") == {f"GET {http}/side": 3 * TURNS}
    assert counts_at(report, "has one inside") == {f"GET {http}/outer": TURNS}
    assert counts_at(report, "is inside") == {f"GET {http}/token": TURNS}
    assert counts_at(report, "calls") == {f"POST {http2}/lending.v1.Catalogue/Find": TURNS}
    [secure] = made_at(report, "shakes hands").values()
    assert secure["text"] == f"GET {https.replace('127.0.0.1', 'localhost')}/secure"
    assert secure["connections"] == TURNS and min(secure["dns"], secure["connect"], secure["tls"]) > 0
    assert secure["dns"] + secure["connect"] + secure["tls"] + secure["connection_wait"] <= secure["total"]
    assert [each["blocking"] for mark in ("gets", "puts") for each in made_at(report, mark).values()] == [0, TURNS]
    assert not any(each["unfinished"] for each in report["operations"])


@pytest.mark.also_on(8, 11, attaches=True)
@pytest.mark.parametrize("attaches", [False, True])
def test_every_operation_is_counted_at_its_line(runtime, attaches, servers, tmp_path, out):
    with lending(runtime, servers, tmp_path, prefix=() if attaches else (CLRSCOPE, "run", "--io", "-o", out, "--")
                 ) as service:
        load(service, (EXACT + ENTITIES) * attaches)
        before = [server.logged("as three") for server in (servers.postgres, servers.mariadb)]
        with recording_of(service.process.pid, out, "--io") if attaches else contextlib.nullcontext():
            load(service, (EXACT + ENTITIES) * TURNS)
    report = Recording(out).report()
    assert (report["metric"], report["lost"]) == ("io", 0) and "unrecorded-io" not in kinds_of(report)
    assert report["total"] == sum(each["total"] for each in report["operations"])
    assert_has_statements(report, 3 * TURNS)
    assert_has_entities(report)
    assert [each["failed"] for each in made_at(report, "fails").values()] == [3 * TURNS]
    assert counts_at(report, "opens")[OPEN] == 2 * TURNS
    assert [each["blocking"] for each in made_at(report, "synchronous").values()] == [2 * TURNS]
    for name, server, logged in zip(DATABASES, (servers.postgres, servers.mariadb), before):
        [own] = made_at(Recording(out).report("--endpoint", "GET /sql/*"), "three readers").values()
        assert server.logged("as three") - logged == own["count"] / 3 and own["per_request"] == 3, name
    assert_has_http(report, servers)
    assert [counts_at(report, mark) for mark in ("sets", "looks up", "batches")] == [
        {"SET": TURNS}, {"GET": TURNS}, {"INCR": 2 * TURNS}]
    notes = tmp_path / "notes"
    assert [counts_at(report, mark) for mark in ("creates", "writes", "flushes")] == [
        {f"open {notes}": TURNS}, {f"write {notes}": 100 * TURNS}, {f"flush {notes}": TURNS}]
    assert {each["kind"] for each in report["operations"]} == {"sql", "http", "redis", "file"}


@pytest.fixture(scope="module")
def everything(servers, tmp_path_factory):
    """A recording with `--all`, and what the service measured."""
    folder = tmp_path_factory.mktemp("lending")
    with lending(RUNTIMES[-1], servers, folder) as service:
        load(service, ["/parts", "/sleep/mariadb", "/sleep/sqlite"])
        with recording_of(service.process.pid, folder / "out.clrscope", "--all", "--wall", "--rate", 1000):
            load(service, EXACT * 30)
            service.truth()
            ask_for(service.url, ["/sleep/mariadb", "/sleep/sqlite"] * TURNS)
            service.recording.sleeps = service.truth()
            ask_for(service.url, ["/parts"] * TURNS)
            service.recording.parts = service.truth()
            service.get("/hang")
            time.sleep(0.2)
    return service.recording


def test_durations(everything):
    sleeps = made_at(everything.report("--metric", "io", "--endpoint", "GET /sleep/*"), "sleeps")
    for name, word in [("mariadb", "sleep"), ("sqlite", "recursive")]:
        [own] = [each for text, each in sleeps.items() if word in text]
        assert own["total"] / 1e9 == roughly(everything.sleeps[name]) and own["total"] / 1e9 <= everything.sleeps[name]
    [hung] = made_at(everything.report("--metric", "io"), "never ends").values()
    assert hung["unfinished"] == 1 and hung["total"] > 1e8


@pytest.mark.alone
def test_an_idle_workers_wait_for_a_cpu_is_not_charged_to_its_next_request(servers, tmp_path):
    """The workers of the thread pool yield their CPU many times before they block."""
    with lending(RUNTIMES[-1], servers, tmp_path) as service, contextlib.ExitStack() as others:
        load(service, ["/parts"])
        for cpu in os.sched_getaffinity(0):
            others.enter_context(started("taskset", "-c", cpu, "sh", "-c", "while :; do :; done"))
        with recording_of(service.process.pid, tmp_path / "out.clrscope", "--requests", "--wall", "--rate", 1000):
            service.truth()
            ask_for(service.url, ["/parts"] * TURNS)
            parts = service.truth()
    report = service.recording.report("--metric", "wall", "--endpoint", "GET /parts")
    # The clients of the database and of HTTP run too, and wait for a CPU, which the service does not measure.
    assert 0.9 < report["total"] / 1e9 / (parts["cpu"] + parts["blocked"]) < 1.5


def test_the_parts_of_a_request(everything):
    endpoints = endpoints_of(everything.report())
    for each in endpoints.values():
        assert sum(each.get("part_seconds", {}).values()) == pytest.approx(each.get("mean_seconds", 0))
    parts = endpoints["GET /parts"]["part_seconds"]
    assert parts["cpu"] > 0
    for part, measured in [("sql", "postgres"), ("http", "http"), ("blocked", "blocked")]:
        assert parts[part] * TURNS == roughly(everything.parts[measured]), parts
    asleep = everything.seconds("System.Threading.Thread.Sleep", "--metric", "wall", "--endpoint", "GET /parts")
    assert asleep == roughly(everything.parts["blocked"])


def test_the_waterfall(everything):
    waterfall = everything.report("--waterfall", "--endpoint", "GET /parts")["waterfall"]
    assert waterfall["seconds"] == endpoints_of(everything.report())["GET /parts"]["longest"]["seconds"]
    lines = [step["site"]["line"] for step in waterfall["steps"] if step["site"]]
    wanted = [marked_line("Calls.cs", mark) for mark in ("spins", "sleeps", "waits for the partner", "blocks")]
    assert [line for line in dict.fromkeys(lines) if line in wanted] == wanted
    text = clrscope("report", everything.path, "--waterfall", "--trace", waterfall["trace_id"]).stdout
    assert "sql: select pg_sleep(?)  in Lending.Calls.Sleep (Calls.cs:" in text


def test_an_async_file_operation_has_its_awaiter(everything):
    reads = made_at(everything.report("--metric", "io"), "reads")
    [read] = [each for text, each in reads.items() if text.startswith("read ")]
    assert read["count"] >= 15 and read["blocking"] == 0


def test_idle_threads_do_not_lead_the_waits(everything):
    sites = everything.report("--metric", "locks")["sites"]
    assert [each["idle"] for each in sites] == sorted(each["idle"] for each in sites)
    assert "Idle threads waited for" in clrscope("report", everything.path, "--metric", "wall").stdout


def test_no_output_has_a_secret(everything, tmp_path):
    outputs = [unpacked(everything.path)]
    for metric in everything.report()["recording"]["metrics"]:
        outputs.append(json.dumps(everything.report("--metric", metric)).encode())
    for name in ["folded", "html", "pprof", "speedscope", "firefox", "perfetto", "otlp"]:
        clrscope("export", everything.path, "--metric", "io", "--format", name, "-o", tmp_path / name)
        data = (tmp_path / name).read_bytes()
        outputs.append(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
        assert b"as dapper" in outputs[-1], name
    assert b"as dapper" in outputs[0] and b"ldstr" in outputs[0] and b"It failed: " in outputs[0]
    for secret in (b"hunter", "hunter".encode("utf-16-le"), b"7719771977197719"):
        assert [index for index, output in enumerate(outputs) if secret in output] == []


@pytest.mark.also_on(8)
def test_operations_have_their_request_without_activities(runtime, servers, tmp_path, out):
    with lending(runtime, servers, tmp_path, "--quiet=true") as service:
        load(service, ["/loans/sqlite", "/quote"])
        with recording_of(service.process.pid, out, "--io"):
            load(service, ["/loans/sqlite", "/quote"] * TURNS)
    report = Recording(out).report()
    assert "no-activities" in kinds_of(report)
    assert [(each["requests"], each["per_request"]) for each in report["operations"] if "as loan" in each["text"]] == [
        (TURNS, 20)]


def test_literals_on_request(servers, tmp_path, out):
    with lending(RUNTIMES[-1], servers, tmp_path, prefix=(CLRSCOPE, "run", "--io", "--literals", "-o", out, "--")
                 ) as service:
        load(service, ["/sql/sqlite", "/http"])
    report = Recording(out).report()
    [statement], [url] = made_at(report, "synchronous"), made_at(report, "gets")
    assert "', 7719771977197719 as literal" in statement and "{id}" not in url and "hunter:" not in url


@pytest.mark.parametrize("attaches", [False, True])
def test_beside_another_main_profiler(runtime, attaches, servers, tmp_path, out):
    with lending(runtime, servers, tmp_path, prefix=() if attaches else (CLRSCOPE, "run", "--io", "-o", out, "--"),
                 env=environment(**MAIN_PROFILER)) as service:
        load(service, ENTITIES * attaches)
        with recording_of(service.process.pid, out, "--io") if attaches else contextlib.nullcontext():
            load(service, (EXACT + ENTITIES) * TURNS)
    report = Recording(out).report()
    assert_has_statements(report, TURNS)
    assert_has_entities(report)
    assert made_at(report, "is refused")["select from from"]["failed"] >= 2 * TURNS
    assert attaches or made_at(report, "opens a context")[OPEN]["connections"] <= 2 * 3
    assert not any("[unknown]" in frames for frames, _ in Recording(out).stacks())
    assert b"hunter" not in unpacked(out) and b"7719771977197719" not in unpacked(out)
    assert_has_http(report, servers)
    gaps = " ".join(each["message"] for each in report["findings"] if each["kind"] == "unrecorded-io")
    assert all(name in gaps for name in ("Npgsql", "MySqlConnector", "Microsoft.Data.Sqlite", "StackExchange.Redis"))


def test_another_tools_diagnostic_source_filter_is_left_alone(servers, tmp_path, out):
    theirs = "Microsoft-Diagnostics-DiagnosticSource:0x802:4:FilterAndPayloadSpecs=Microsoft.EntityFrameworkCore/" \
             "Microsoft.EntityFrameworkCore.Database.Command.CommandError"
    with lending(RUNTIMES[-1], servers, tmp_path, env=environment(
            **MAIN_PROFILER, DOTNET_EnableEventPipe=1, DOTNET_EventPipeConfig=theirs,
            DOTNET_EventPipeOutputPath=tmp_path / "theirs.nettrace")) as service:
        load(service, ["/entities/sqlite"])
        with recording_of(service.process.pid, out, "--io"):
            load(service, ["/entities/sqlite"])
        load(service, ["/entities/sqlite"])
    trace = (tmp_path / "theirs.nettrace").read_bytes()
    names = [f"Command.{name}".encode("utf-16-le") for name in ("CommandError", "CommandExecuting")]
    # An event has its name twice.
    assert [trace.count(name) for name in names] == [2 * 3, 0]


@pytest.mark.parametrize("attaches", [False, True])
def test_a_client_with_runtime_async(attaches, servers, tmp_path, out):
    copy = shutil.copytree(LENDING.parent, tmp_path / "program")
    shutil.copy(copy / "net11.0/MySqlConnector.dll", copy)
    with lending("11.0.0", servers, tmp_path, prefix=() if attaches else (CLRSCOPE, "run", "--io", "-o", out, "--"),
                 program=copy / LENDING.name) as service:
        load(service, ["/sql/mariadb"] * 100 * attaches)
        with recording_of(service.process.pid, out, "--io") if attaches else contextlib.nullcontext():
            load(service, ["/sql/mariadb", "/sleep/mariadb"] * TURNS)
    report = Recording(out).report()
    assert_has_statements(report, TURNS)
    assert [(each["failed"], each["unfinished"]) for each in made_at(report, "fails").values()] == [(TURNS, 0)]
    assert counts_at(report, "opens")[OPEN] == TURNS and "unrecorded-io" not in kinds_of(report)
    assert made_at(report, "sleeps")["select sleep(?)"]["total"] >= TURNS * 30e6


def test_sql_client_without_a_server(servers, tmp_path, out):
    paths = ["/sqlserver/true", "/sqlserver/false"]
    with lending(RUNTIMES[-1], servers, tmp_path, env=environment(DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=0)) as service:
        load(service, paths)
        with recording_of(service.process.pid, out, "--io"):
            load(service, paths * 2, 4)
    report = Recording(out).report()
    opens = [made_at(report, f"{verb} SQL Server")[OPEN] for verb in ("blocks for", "awaits")]
    assert [(each["count"], each["failed"], each["blocking"], each["unfinished"]) for each in opens] == [
        (2, 2, 2, 0), (2, 2, 0, 0)]
    assert "unrecorded-io" not in kinds_of(report)


@pytest.mark.parametrize("traced", ["false", "true"])
def test_the_service_sends_and_exports_the_same(traced, servers, tmp_path, out):
    def observed():
        service.truth()
        ask_for(service.url, EXACT)
        return service.get("/headers"), {name: count for name, count in service.truth().items() if "span" in name}

    with lending(RUNTIMES[-1], servers, tmp_path, f"--traced={traced}") as service:
        observed()
        before = observed()
        with recording_of(service.process.pid, out, "--all"):
            assert observed() == before
        assert observed() == before and bool(before[1]) == (traced == "true")


def test_two_recordings_and_hooks_at_once(servers, tmp_path, out):
    with lending(RUNTIMES[-1], servers, tmp_path) as service:
        load(service, ["/sql/postgres"])
        with recording_of(service.process.pid, out, "--io"):
            with recording_of(service.process.pid, tmp_path / "inner", "--io", "--calls", "Npgsql.NpgsqlCommand.*"):
                load(service, ["/sql/postgres"] * TURNS)
            load(service, ["/sql/postgres"] * TURNS)
    assert_has_statements(Recording(tmp_path / "inner").report("--metric", "io"), TURNS)
    assert_has_statements(Recording(out).report(), 2 * TURNS)
