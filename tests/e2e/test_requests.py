"""`--requests`: endpoints, trace and span ids, and the slowest requests."""
import gzip
import os
import subprocess
import time

import pytest
from conftest import RUNTIMES
from harness import Recording, clrscope, finish, kinds_of, output_of, started
from pages import page_of
from service import Service, endpoints_of, recorded, trace_of
from shop import verdicts
from stored import stored
from test_exports import OTLP

LOCALS = [0, 3, 10, 40]
SPIKY = "GET /spiky/{id}"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A recording, and the spans that were current in it by their traces."""
    out = tmp_path_factory.mktemp("shop") / "shop.clrscope"
    with recorded(RUNTIMES[-1], out, ["--cpu", "--awaits", "--requests", "--rate", 1000], attaches=True,
                  warm=["/spiky/1", "/task", "/relay"]) as service:
        spans = {trace_of(count): service.get(f"/span?locals={count}", b"",
                                              traceparent=f"00-{trace_of(count)}-00000000000000aa-01")
                 for count in LOCALS}
        service.get_spiky()
        for path in ["/forget", "/relay"] * 40:
            service.get(path)
        with pytest.raises(OSError):
            service.get("/nowhere")
        service.truth("job")
    service.recording.spans = spans
    return service.recording


def test_every_request_is_counted_and_timed(shop):
    report = shop.report()
    endpoints = endpoints_of(report)
    assert {name: each["requests"] for name, each in endpoints.items() if each["requests"]} == {
        "POST /span": 4, SPIKY: 200, "GET /forget": 40, "GET /relay": 40, "GET /task": 40, "GET /plain": 40,
        "(no route)": 1}
    assert report["lost_requests"] == 0 and "no-activities" not in kinds_of(report)
    assert 0 < endpoints[SPIKY]["median_seconds"] < 0.15 < endpoints[SPIKY]["longest"]["seconds"]
    for number in (1050, 1150):
        assert shop.seconds("Shop.Burn.Spike", "--trace", trace_of(number)) > 0
    for name, each in endpoints.items():
        assert shop.report("--endpoint", name)["total"] == each["total"] == sum(
            weight for frames, weight in shop.stacks() if frames[0] == f"[endpoint] {name}")
    assert shop.report("--endpoint", "GET /*")["total"] == sum(
        each["total"] for name, each in endpoints.items() if name.startswith("GET "))


def test_a_trace_and_its_current_span(shop):
    for trace, span in shop.spans.items():
        whole = shop.seconds("Shop.Burn.Span", "--trace", trace.upper())
        assert whole > 0.01 and shop.seconds("Shop.Burn.Span", "--span", span) >= 0.9 * whole
        assert shop.seconds("Shop.Burn.Usual", "--trace", trace) == 0


def test_work_that_nobody_awaits_and_work_outside_the_server(shop):
    for leaf, endpoint in [("Forgotten", "GET /forget"), ("Job", "Nightly job")]:
        assert shop.seconds(f"Shop.Burn.{leaf}", "--endpoint", endpoint) > 0.9 * shop.seconds(f"Shop.Burn.{leaf}") > 0


def test_http2(shop):
    found = verdicts(shop.stacks())
    assert all(found[leaf]["endpoint right"] > 0.9 * found[leaf]["all"] for leaf in ("Task", "Plain")), found


def test_the_slowest_requests_beside_the_rest():
    """On a busy machine any request can be among the slowest."""
    shop = stored("shop")
    spiky = endpoints_of(shop.report())[SPIKY]
    assert (spiky["slowest"]["requests"], spiky["rest"]["requests"]) == (2, 198)
    assert spiky["longest"]["trace_id"] in (trace_of(1050), trace_of(1150))
    assert spiky["slowest"]["metrics"]["cpu"]["per_request"] > 20 * spiky["rest"]["metrics"]["cpu"]["per_request"]
    awaited = endpoints_of(shop.report("--metric", "awaits"))[SPIKY]["differences"][0]
    assert (awaited["function"], awaited["what"], awaited["rest"]) == ("Shop.Chains.Spiky", "timer", 0)
    assert awaited["slowest"] == pytest.approx(150e6, rel=0.1)
    slowest, rest = (shop.functions("--endpoint", SPIKY, "--speed", speed) for speed in ("slowest", "rest"))
    assert "Shop.Burn.Spike" in slowest and "Shop.Burn.Spike" not in rest
    text = clrscope("report", shop.path).stdout
    assert f"{SPIKY}: each of 2 requests beside the other 198" in text and spiky["longest"]["trace_id"] in text


def test_pprof_labels(shop, tmp_path):
    clrscope("export", shop.path, "--format", "pprof", "-o", tmp_path / "out.pb.gz")
    assert all(word.encode() in gzip.decompress((tmp_path / "out.pb.gz").read_bytes())
               for word in ["endpoint", "trace_id", "span_id", *shop.spans, *shop.spans.values()])
    trace, span = next(iter(shop.spans.items()))
    for label, options in [(f"trace_id={trace}", ["--trace", trace]), (f"span_id={span}", ["--span", span]),
                           ("endpoint=^GET /forget$", ["--endpoint", "GET /forget"])]:
        text = output_of("go", "tool", "pprof", "-top", "-symbolize=none", "-nodefraction=0", "-unit=ns",
                         f"-tagfocus={label}", tmp_path / "out.pb.gz")
        assert f"accounting for {shop.report(*options)['total']}ns" in text


@pytest.mark.needs(OTLP)
def test_otlp_links(shop, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(OTLP.parents[2])
    from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2 as service
    clrscope("export", shop.path, "--format", "otlp", "-o", tmp_path / "out.pb")
    request = service.ExportProfilesServiceRequest.FromString((tmp_path / "out.pb").read_bytes())
    tables = request.dictionary
    trace, span = next(iter(shop.spans.items()))
    own = [sample for sample in request.resource_profiles[0].scope_profiles[0].profiles[0].samples
           if tables.link_table[sample.link_index].span_id.hex() == span]
    assert sum(sum(sample.values) for sample in own) == shop.report("--span", span)["total"] > 0
    assert {tables.link_table[sample.link_index].trace_id.hex() for sample in own} == {trace}
    assert "POST /span" in [tables.attribute_table[index].value.string_value for index in own[0].attribute_indices]


def test_the_page(shop, browser):
    report = shop.report()
    with page_of(browser, shop.path) as page:
        assert {row["name"]: row["total"] for row in page.show(view="endpoints").rows("#endpoints")} == {
            name: each["total"] for name, each in endpoints_of(report).items()}
        page.follow(SPIKY)
        assert page.value("#totals") == endpoints_of(report)[SPIKY]["total"]
        page.follow("Compare their stacks")
        assert page.value("#totals") == shop.report("--endpoint", SPIKY, "--speed", "slowest")["total"]
        assert "the other 99%" in page.text("#comparing")
        slowest, rest = (endpoints_of(report)[SPIKY][side] for side in ("slowest", "rest"))
        more = slowest["metrics"]["cpu"]["per_request"] - rest["metrics"]["cpu"]["per_request"]
        assert page.values("#frame")[-1] == pytest.approx(more * slowest["requests"], rel=0.01)
        for state, options in [({}, []), ({"physical": "1"}, ["--physical"])]:
            rows = page.show(view="functions", search="Shop.Chains.Spiky", **state).rows("#functions")
            # The JIT's time for the method is found too, if it has a sample.
            first = next(row for row in rows if not row["name"].startswith("[jit] "))
            assert first["total"] == shop.functions(*options)["Shop.Chains.Spiky"]["total"]
        assert {row["kind"]: row["total"] for row in page.show(view="details", metric="awaits").rows("#awaited")} == {
            each["kind"]: each["total"] for each in shop.report("--metric", "awaits")["awaited"]}
        for view in page.views():
            page.show(view=view, metric="awaits", endpoint=SPIKY).assert_is_sound()


@pytest.mark.parametrize("options, status, text", [
    (["--endpoint", "PUT *"], 1, "GET /forget"), (["--trace", "ff"], 1, "no request has the trace id"),
    (["--span", "xyz"], 1, "16 hexadecimal digits"), (["--speed", "fast"], 2, "slowest or rest")])
def test_wrong_filters(shop, options, status, text):
    assert text in clrscope("report", shop.path, *options, status=status).stderr


@pytest.mark.also_on(8, 11)
def test_a_service_without_activities(runtime, out):
    # With the usual steps, all of Burn.Task is worth five samples, and can get none.
    with recorded(runtime, out, ["--requests", "--wall", "--cpu", "--gc"], "--quiet=true",
                  "--steps=4000000") as service:
        for path in ["/task", "/relay"] * 25:
            service.get(path)
    report = service.recording.report()
    assert {name: each["requests"] for name, each in endpoints_of(report).items() if each["requests"]} == {
        "GET /task": 50, "GET /relay": 25, "GET /plain": 25}
    assert "no-activities" in kinds_of(report)
    assert service.recording.seconds("Shop.Burn.Task", "--metric", "wall", "--endpoint", "GET /task") > 0
    assert "not known by request" in clrscope("report", out, "--metric", "gc", "--endpoint", "*", status=1).stderr


@pytest.mark.root
def test_as_an_ordinary_user(public):
    user = {"user": 65534, "group": 65534, "cwd": public, "env": {"PATH": os.defpath, "HOME": str(public)}}
    out = public / "shop.clrscope"
    with started(public / "runtime/dotnet", public / "shop/Shop.dll", **user) as process:
        service = Service(process, out)
        with started(public / "clrscope", "record", process.pid, "--async", "--requests", "-d", "2s", "-o", out,
                     stderr=subprocess.PIPE, **user) as recorder:
            recorder.stderr.readline()
            while recorder.poll() is None:
                service.get("/plain")
                time.sleep(0.001)
        assert recorder.returncode == 0 and finish(process)[0] == 0
    plain = verdicts(Recording(out).stacks())["Plain"]
    assert plain["endpoint right"] > 0.9 * plain["all"]
