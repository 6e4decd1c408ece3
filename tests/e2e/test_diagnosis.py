"""The findings about a service, and what `diff`, the page, `top` and `watch` show of it."""
import json
import re
import signal
import time

import pytest
from conftest import RUNTIMES
from harness import IDLE_AGENT, SOAK_SECONDS, Recording, clrscope, environment, leftovers, record, recording_of, started
from lending import ask_for, marked_line
from lent import lending, load
from pages import page_of
from service import endpoints_of
from shop import load_command
from watching import watching

# Each endpoint, how often it is asked for, and by how many clients.
TRAFFIC = [("/loans/mariadb", 30, 1), ("/search/postgres", 8, 2), ("/member", 600, 1), ("/rules", 150, 1),
           ("/quote", 8, 2), ("/shipping", 40, 1), ("/audit", 400, 6), ("/fee", 8, 1), ("/burst", 1, 1),
           ("/notices", 300, 1)]
# A pool that cannot grow, so that a burst starves it on any machine.
FEW_THREADS = {"DOTNET_ThreadPool_ForceMinWorkerThreads": 4, "DOTNET_ThreadPool_ForceMaxWorkerThreads": 4}


# The rules go by shares of time, so the tests of these recordings run alone.
def recorded_under(traffic, servers, folder, *arguments, stock=0):
    with lending(RUNTIMES[-1], servers, folder, *arguments, env=environment(**FEW_THREADS)) as service:
        load(service, [path for path, _, _ in traffic if path != "/burst"] * 3)
        with recording_of(service.process.pid, service.recording.path, "--all", "--rate", 1000):
            ask_for(service.url, ["/stock/postgres"] * stock, 2)
            for path, count, clients in traffic:
                load(service, [path] * count, clients)
    return service.recording


@pytest.fixture(scope="module")
def faulty(servers, tmp_path_factory):
    return recorded_under(TRAFFIC, servers, tmp_path_factory.mktemp("faulty"), stock=8)


@pytest.fixture(scope="module")
def mended(servers, tmp_path_factory):
    return recorded_under(TRAFFIC, servers, tmp_path_factory.mktemp("mended"), "--mended=true", stock=8)


def of_program(recording):
    return [each for each in recording.report()["findings"] if each["about"] == "program"]


@pytest.mark.alone
@pytest.mark.parametrize("kind, method, evidence", [
    ("n-plus-one", "Loans", "`select ? as loan where ? = ?` runs 20 times in each request"),
    ("slow-query", "Search", "select pg_sleep(?)"),
    ("pool-exhausted", "Stock", "3 in Lending.Faults.Stock"),
    ("repeated-compilation", "Member", "Regex"),
    ("excessive-logging", "Rules", "GET /rules"),
    ("slow-call", "Quote", "/wait/{id}"),
    ("connection-churn", "Shipping", "40 of 40 calls"),
    ("blocking-io", "Audit", "journal"),
    ("thread-pool-starvation", "Renew", "sleep"),
])
def test_each_fault_is_named_at_its_line(faulty, kind, method, evidence):
    found = of_program(faulty)
    [own] = [each for each in found if (each["kind"], each.get("function")) == (kind, f"Lending.Faults.{method}")]
    line = marked_line("Faults.cs", f"fault: {kind}")
    # On a file system in memory, the flush is not the slowest of its method's operations.
    assert own["line"] in (range(line - 2, line + 1) if kind == "blocking-io" else [line])
    assert f"Lending.Faults.{method} (Faults.cs:{own['line']})" in own["message"] and evidence in own["message"]


@pytest.mark.alone
def test_options_that_are_made_for_each_request(faulty):
    [own] = [each for each in of_program(faulty) if each.get("function") == "Lending.Faults.Describe"]
    assert own["kind"] == "repeated-compilation" and "JsonSerializerOptions" in own["message"]
    assert own["line"] == marked_line("Faults.cs", "fault: options")


@pytest.mark.alone
def test_messages_to_the_console_are_counted(faulty):
    [own] = [each for each in of_program(faulty) if each.get("function") == "Lending.Faults.Notices"]
    assert (own["kind"], own["line"]) == ("excessive-logging", marked_line("Faults.cs", "fault: console"))
    low, high = map(int, re.match(r"An estimated (\d+) to (\d+) messages", own["message"]).groups())
    # From about 600 samples.
    assert low < high and (low + high) / 2 == pytest.approx(100, rel=0.3)


@pytest.mark.alone
def test_a_call_that_is_waited_for_with_result(faulty):
    found = {each["kind"]: each for each in of_program(faulty) if each.get("function") == "Lending.Faults.Fee"}
    line = marked_line("Faults.cs", "fault: result")
    assert {kind: each["line"] for kind, each in found.items()} == {"blocking-io": line, "slow-call": line}
    assert ".Result" in found["blocking-io"]["message"]


@pytest.mark.alone
def test_consequences_do_not_stand_beside_their_causes(faulty):
    kinds = {each["kind"] for each in of_program(faulty)}
    assert not {"lock-contention", "exception-storm", "jit-heavy", "boxing"} & kinds


@pytest.mark.alone
def test_a_healthy_service_has_no_finding(mended):
    assert of_program(mended) == []


def changes_in(*recordings, options=(), status=0):
    diff = json.loads(clrscope("diff", *(each.path for each in recordings), "--json", *options, status=status).stdout)
    return diff, {each["name"]: each for each in diff["endpoints"]}


@pytest.mark.alone
def test_diff_shows_the_gain_of_each_request(faulty, mended):
    _, endpoints = changes_in(faulty, mended)
    for name in ("/loans/{database}", "/search/{database}", "/member", "/rules", "/quote"):
        assert endpoints[f"GET {name}"]["duration"]["verdict"] == "less", name
    assert endpoints["GET /member"]["per_request"]["verdict"] == "less"
    counts = {each["text"]: (each["count"]["old"], each["count"]["new"])
              for each in endpoints["GET /loans/{database}"]["operations"]}
    assert counts == {"select ? as loan where ? = ?": (20, 0), "select ? as loan where ? in (?)": (0, 1),
                      "(wait for a connection)": (1, 1)}
    assert "count of sql: select ? as loan where ? = ?" in clrscope("diff", faulty.path, mended.path).stdout
    diff, _ = changes_in(mended, faulty, options=["--fail-over", 10], status=1)
    assert "for each request to GET /" in diff["gate"]["message"]


@pytest.mark.slow
@pytest.mark.alone
def test_one_build_under_unequal_load_has_not_changed(servers, tmp_path):
    paths = ["/parts", "/quote"]
    with lending(RUNTIMES[-1], servers, tmp_path) as service:
        load(service, paths * 2)
        for name, turns, clients in [("light", 6, 1), ("heavy", 24, 3)]:
            with recording_of(service.process.pid, tmp_path / name, "--all"):
                load(service, paths * turns, clients)
    for metric in ("cpu", "io"):
        text = clrscope("diff", tmp_path / "light", tmp_path / "heavy", "--metric", metric, "--fail-over", 5).stdout
        assert "No endpoint has changed" in " ".join(text.split()) and "No function changed" in text, text
    assert "The total has grown" in clrscope("diff", tmp_path / "light", tmp_path / "heavy", "--physical").stdout


@pytest.mark.alone
def test_the_page(faulty, browser):
    report = faulty.report("--metric", "io")
    with page_of(browser, faulty.path) as page:
        assert "Lending.Faults.Loans" in page.show().text('[data-kind="n-plus-one"]')
        page.click('[data-kind="n-plus-one"] .evidence a')
        assert [(row["text"], row["count"], row["total"]) for row in page.rows("#operations")][:10] == [
            (each["text"], each["count"], each["total"]) for each in report["operations"][:10]]
        quote = endpoints_of(report)["GET /quote"]
        [row] = [row for row in page.show(view="endpoints").rows("#times") if row["name"] == "GET /quote"]
        assert row["part_seconds.http"] == pytest.approx(quote["part_seconds"]["http"])
        page.follow("GET /quote")
        assert len(page.rows("#operations")) == len(
            faulty.report("--metric", "io", "--endpoint", "GET /quote")["operations"]) > 0
        page.follow("Waterfall")
        calls = [row["text"] for row in page.rows("#steps") if row["part"] == "HTTP"]
        assert [text.split("/")[3] for text in calls] == ["tax", "wait"]
        for view in page.views():
            page.show(view=view, metric="io").assert_is_sound()


def test_top_and_watch(servers, tmp_path):
    with lending(RUNTIMES[-1], servers, tmp_path) as service:
        load(service, ["/loans/postgres", "/quote"])
        with started(*load_command(service.url, tmp_path, ["/loans/postgres", "/quote"], 600, 1)):
            with watching(tmp_path / "window", service.process.pid, "--all") as watch:
                watch.wait_for_segments(1)
                views = clrscope("top", service.process.pid, "--json", "-d", "3s").stdout.splitlines()
    last = json.loads(views[-1])
    assert {each["name"] for each in last["endpoints"]} == {"GET /loans/{database}", "GET /quote"}
    assert "select ? as loan where ? = ?" in [each["text"] for each in last["operations"]]
    assert {"n-plus-one", "slow-call"} <= {each["kind"] for each in of_program(watch.window)}


def check_attaches(runtime, servers, folder, attaches):
    paths = ["/sql/postgres", "/sql/mariadb", "/sql/sqlite", "/grpc", "/redis", "/audit", "/shipping", "/member"]
    with lending(runtime, servers, folder) as service:
        with started(*load_command(service.url, folder, paths, 10_000, 4)) as traffic:
            time.sleep(0.2)
            for _ in range(attaches):
                record(service.process.pid, folder / "out", "--all", seconds=0.3)
            traffic.send_signal(signal.SIGINT)
            summary = traffic.communicate(timeout=60)[0]
        assert "requests in" in summary and "Non-2xx" not in summary and "Socket errors" not in summary, summary
        assert leftovers(service.process.pid) == IDLE_AGENT
        # Requests of the load can still be running, so this statement is none of theirs.
        with recording_of(service.process.pid, folder / "out", "--all"):
            load(service, ["/loans/mariadb"] * 5)
    operations = Recording(folder / "out").report("--metric", "io")["operations"]
    assert [each["count"] for each in operations if "as loan" in each["text"]] == [5 * 20]


def test_attaches_under_load(runtime, servers, tmp_path):
    check_attaches(runtime, servers, tmp_path, 4)


@pytest.mark.soak
def test_many_attaches_under_load(runtime, servers, tmp_path):
    check_attaches(runtime, servers, tmp_path, SOAK_SECONDS // 6)
