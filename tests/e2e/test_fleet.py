"""`watch` sends to real ClickHouse servers, which `report`, `diff` and `view` query."""
import http.server
import json
import time
import urllib.error
import urllib.parse
import urllib.request

import pytest
from clickhouse import CLUSTER, PROGRAM, servers
from conftest import RUNTIMES
from harness import Recording, clrscope, dotnet, environment, kinds_of, serving
from pages import page_of
from watching import busy, refill, summed, watching

pytestmark = pytest.mark.needs(PROGRAM)
ODD = "it's 100%_\\[a]\n<b>é"


@pytest.fixture(scope="module")
def pair():
    with servers(2) as made:
        yield made


@pytest.fixture(scope="module")
def sent(pair, tmp_path_factory):
    """A watch of two processes that has sent all it has to the database `clrscope`."""
    host = dotnet(RUNTIMES[-1])
    with busy(host, OTEL_SERVICE_NAME="cart", OTEL_RESOURCE_ATTRIBUTES="service.version=1") as one, \
            busy(host, OTEL_SERVICE_NAME=ODD, OTEL_RESOURCE_ATTRIBUTES="service.version=2") as other, \
            watching(tmp_path_factory.mktemp("sent") / "store", one.pid, other.pid, "--cpu", "--locks", "--clickhouse",
                     pair[0].url) as watch:
        watch.wait_for_segments(6)
    assert watch.spooled() == [] and "cannot" not in watch.messages()
    return watch


def resend(sent, folder, url, **launch):
    """Another watch with the same segments in its spool."""
    refill(sent, folder, "clickhouse")
    return clrscope("watch", "none", "-o", folder, "-d", "1ms", "--clickhouse", url, **launch).stderr


def assert_has_all(url, watch):
    report = watch.window.report()
    assert report["total"] > 0
    for metric in report["recording"]["metrics"]:
        assert summed(Recording(url).stacks("--metric", metric)) == summed(watch.window.stacks("--metric", metric))


def test_the_server_has_what_the_window_has(pair, sent):
    fleet = Recording(pair[0].url)
    assert_has_all(fleet.path, sent)
    for label in ["version=1", f"service={ODD}", "service=i?'s*", "missing="]:
        ours, theirs = (source.report("--label", label) for source in (fleet, sent.window))
        for field in ("metric", "total", "samples", "lost", "truncated"):
            assert ours[field] == theirs[field], (label, field)
    for label in ["service=it_s*", "service=%", "version=1' OR '1'='1"]:
        assert "has nothing with" in clrscope("report", fleet.path, "--label", label, status=1).stderr
    lines = [source.report("--function", "Probe.Burn.Spin")["function"]["lines"] for source in (fleet, sent.window)]
    assert lines[0] == lines[1] != []
    middle = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(int(sent.segments()[-3].name[14:24])))
    for option in ("--since", "--until"):
        assert summed(fleet.stacks(option, middle)) == summed(sent.window.stacks(option, middle))
    text = clrscope("report", fleet.path).stdout
    assert text.startswith("2 services: ") and "2 processes watched for" in text and "0 lost" in text


def test_diff_and_view_query_it(pair, sent, browser):
    url, sides = pair[0].url, ["--label", "version=2", "--old-label", "version=1"]
    old, new = (sent.window.report("--label", f"version={version}")["total"] for version in "12")
    for source in (url, sent.folder):
        total = json.loads(clrscope("diff", source, url, *sides, "--json").stdout)["total"]
        assert (total["old"], total["new"]) == (old, new)
    with page_of(browser, url) as page:
        for view in page.show().views():
            page.show(view=view).assert_is_sound()
        assert old + new in page.show().values("main")


def test_tls_and_passwords(pair, sent, tmp_path):
    server = pair[0]
    url = f"{server.secure_url}/locked"
    trust = {"SSL_CERT_FILE": server.certificate}
    for variables, text in [({}, "SSL_CERT_FILE"),
                            ({**trust, "CLRSCOPE_CLICKHOUSE_AUTH": "writer:wrong"}, "CLRSCOPE_CLICKHOUSE_AUTH")]:
        assert text in resend(sent, tmp_path / "store", url, env=environment(**variables))
        assert text in clrscope("report", url, env=environment(**variables), status=1).stderr
    assert "no tables of clrscope" in clrscope("report", url, env=environment(**trust), status=1).stderr
    assert "cannot" not in resend(sent, tmp_path / "store", url,
                                  env=environment(**trust, CLRSCOPE_CLICKHOUSE_AUTH="writer:secret\n"))
    report = clrscope("report", url, "--json", env=environment(**trust, CLRSCOPE_CLICKHOUSE_AUTH="reader:secret"))
    assert json.loads(report.stdout)["total"] == sent.window.report()["total"]


def make_tables(server, *options):
    for statement in clrscope("schema", *options).stdout.splitlines():
        server.query(statement)


@pytest.mark.slow
def test_each_replica_has_all(sent, tmp_path):
    with servers(2, are_replicas=True) as replicas:
        for server in replicas:
            make_tables(server, "--cluster", CLUSTER)
        resend(sent, tmp_path / "store", replicas[0].url)
        for server in replicas:
            for table in ("locations", "stacks", "samples", "segments"):
                server.query(f"SYSTEM SYNC REPLICA clrscope.{table}_local")
        replicas[0].kill()
        assert_has_all(replicas[1].url, sent)


def test_a_database_that_exists_is_not_made(pair, sent, tmp_path):
    pair[0].query("CREATE DATABASE given")
    with forgetful_proxy(pair[0].url, []) as url:
        assert "cannot" not in resend(sent, tmp_path / "store", f"{url}/given")
        assert "Not enough privileges" in resend(sent, tmp_path / "store", f"{url}/not_given")
    assert_has_all(f"{pair[0].url}/given", sent)


def test_a_distributed_table_over_two_servers(pair, sent, tmp_path):
    for server in pair:
        make_tables(server, "--database", "spread", "--cluster", CLUSTER, "--unreplicated")
    for server in pair:
        resend(sent, tmp_path / "store", f"{server.url}/spread")
    for server in pair:
        assert all(int(server.query(f"SELECT count() FROM spread.{table}_local")) for table in ("samples", "stacks"))
        assert_has_all(f"{server.url}/spread", sent)
    pair[1].query("TRUNCATE TABLE spread.samples_local")
    pair[1].query("TRUNCATE TABLE spread.stacks_local")
    # A segment's rows go to a random shard, so now and then one metric has lost none.
    pairs = [[source.report("--metric", metric) for source in (Recording(f"{pair[0].url}/spread"), sent.window)]
             for metric in ("cpu", "wall")]
    lacks = [rest["total"] < 0.9999 * whole["total"] for rest, whole in pairs]
    assert any(lacks) and lacks == ["incomplete" in kinds_of(rest) for rest, _ in pairs]
    assert any(rest["truncated"] for rest, _ in pairs)


def forgetful_proxy(url, tables):
    """It keeps back the answer to the first insert into each of these tables. Like a server with rights for each user,
    which 18.16 lacks, it lets no database be made."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            request = urllib.request.Request(url + self.path, self.rfile.read(int(self.headers["Content-Length"])),
                                             dict(self.headers))
            if request.data.startswith(b"CREATE DATABASE"):
                self.send_response(403)
                self.end_headers()
                self.wfile.write(b"Code: 497. DB::Exception: Not enough privileges.")
                return
            try:
                response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
            except urllib.error.HTTPError as error:
                response = error
            if response.status == 200 and tables and f".{tables[0]} " in urllib.parse.unquote(self.path):
                tables.pop(0)
                return
            self.send_response(response.status)
            self.end_headers()
            self.wfile.write(response.read())

    return serving(Handler)


def test_what_is_stored_twice_counts_once(pair, sent, tmp_path):
    tables = ["samples", "segments"]
    pair[0].query("CREATE DATABASE twice")
    refill(sent, tmp_path / "store", "clickhouse")
    with forgetful_proxy(pair[0].url, tables) as url, watching(tmp_path / "store", "none", "--clickhouse",
                                                               f"{url}/twice") as watch:
        watch.wait_for("takes segments again")
    stored, once = (int(pair[0].query(f"SELECT sum(weight) FROM {name}.samples")) for name in ("twice", "clrscope"))
    assert tables == [] and stored == 3 * once
    assert_has_all(f"{pair[0].url}/twice", sent)


def test_an_outage_and_a_kill(pair, newest, tmp_path):
    server, folder = pair[1], tmp_path / "store"
    with busy(newest) as target:
        with watching(folder, target.pid, "--clickhouse", server.url) as watch:
            watch.wait_for_segments(2)
            server.kill()
            watch.wait_for("cannot send")
            watch.kill()
        with watching(folder, target.pid, "--clickhouse", server.url) as watch:
            watch.wait_for("cannot send")
            server.start()
            watch.wait_for("takes segments again. 0 were dropped")
    assert watch.spooled() == []
    assert_has_all(server.url, watch)


@pytest.mark.slow
def test_a_full_spool_drops_the_oldest_and_says_so(pair, newest, tmp_path):
    server = pair[1]
    server.kill()
    with busy(newest) as target, watching(tmp_path / "store", target.pid, "--clickhouse", f"{server.url}/small",
                                          "--spool-size", "9kB") as watch:
        watch.wait_for("is full")
    server.start()
    left = sorted(watch.spooled())
    assert 0 < len(left) <= 2 and [path.name for path in left] == [path.name for path in watch.segments()[-len(left):]]
    total = sum(Recording(path).report()["total"] for path in left)
    clrscope("watch", "none", "-o", watch.folder, "-d", "1ms", "--clickhouse", f"{server.url}/small")
    assert Recording(f"{server.url}/small").report()["total"] == total
