"""What `watch` pushes to Pyroscope and OTLP endpoints, read by their published protocols. No real server is tried."""
import base64
import contextlib
import gzip
import http.server
import importlib
import socket
import subprocess
import threading

import pytest
from conftest import RUNTIMES
from harness import OUTSIDE, clrscope, dotnet, environment
from test_exports import OTLP
from watching import busy, refill, watching

PYROSCOPE = OUTSIDE / "pyroscope"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with busy(dotnet(RUNTIMES[-1]), OTEL_SERVICE_NAME="cart", OTEL_RESOURCE_ATTRIBUTES="service.version=7") as target, \
            watching(tmp_path_factory.mktemp("stored") / "store", target.pid, "--cpu", "--wall") as watch:
        watch.wait_for_segments(2)
    watch.totals = {metric: watch.window.report("--metric", metric)["total"] for metric in ("cpu", "wall")}
    assert all(watch.totals.values())
    return watch


@contextlib.contextmanager
def receiver(*statuses):
    """Its address, and the requests that it has taken. It answers with these statuses, and then with 200."""
    answers, taken = list(statuses), []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"]))
            status = answers.pop(0) if answers else 200
            taken.extend([self] if status == 200 else [])
            self.send_response(status)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", taken
        finally:
            server.shutdown()


def parsed(message_class, data):
    message = message_class.FromString(data)
    size = message.ByteSize()
    message.DiscardUnknownFields()
    assert message.ByteSize() == size
    return message


@pytest.mark.skipif(not PYROSCOPE.exists(), reason="Pyroscope's protocol files are not among the outside files")
def test_pyroscope(stored, tmp_path):
    from google.protobuf import descriptor_pb2, message_factory
    subprocess.run(["protoc", "--include_imports", "-o", tmp_path / "set", "push/v1/push.proto",
                    "google/v1/profile.proto"],
                   cwd=PYROSCOPE, check=True)
    files = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    classes = message_factory.GetMessages(files)
    [(package, service)] = [(file.package, service) for file in files for service in file.service]
    refill(stored, tmp_path / "store", "pyroscope")
    variables = environment(CLRSCOPE_PYROSCOPE_AUTH="me:word", CLRSCOPE_PYROSCOPE_HEADER="X-Scope-OrgID: ours")
    with receiver(200, 503) as (url, taken), watching(tmp_path / "store", "none", "--pyroscope", url,
                                                      env=variables) as watch:
        watch.wait_for("takes segments again")
    totals = {"process_cpu:cpu:nanoseconds": 0, "wall:wall:nanoseconds": 0}
    for request in taken:
        assert request.path == f"/{package}.{service.name}/{service.method[0].name}"
        assert [request.headers[name] for name in ("Content-Type", "Authorization", "X-Scope-OrgID")] == [
            "application/proto", f"Basic {base64.b64encode(b'me:word').decode()}", "ours"]
        [series] = parsed(classes["push.v1.PushRequest"], request.body).series
        labels = {label.name: label.value for label in series.labels}
        assert (labels["service_name"], labels["version"]) == ("cart", "7")
        profile = parsed(classes["google.v1.Profile"], gzip.decompress(series.samples[0].raw_profile))
        assert profile.sample_type[-1] == profile.period_type and profile.time_nanos > 1.7e18
        kind = [labels["__name__"],
                *(profile.string_table[at] for at in (profile.period_type.type, profile.period_type.unit))]
        totals[":".join(kind)] += sum(sample.value[-1] for sample in profile.sample)
    assert list(totals.values()) == list(stored.totals.values())


@pytest.mark.needs(OTLP)
def test_otlp(stored, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(OTLP.parents[2])
    service = importlib.import_module("opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2")
    refill(stored, tmp_path / "store", "otlp")
    with receiver() as (url, taken):
        clrscope("watch", "none", "-o", tmp_path / "store", "-d", "1ms", "--otlp", url)
    totals = dict.fromkeys(stored.totals, 0)
    for request in taken:
        assert [request.path, request.headers["Content-Type"], request.headers["Content-Encoding"]] == [
            "/v1development/profiles", "application/x-protobuf", "gzip"]
        message = parsed(service.ExportProfilesServiceRequest, gzip.decompress(request.body))
        [resource] = message.resource_profiles
        assert {each.key: each.value.string_value for each in resource.resource.attributes}.items() >= {
            "service.name": "cart", "service.version": "7", "host.name": socket.gethostname()}.items()
        [profile] = resource.scope_profiles[0].profiles
        totals[message.dictionary.string_table[profile.sample_type.type_strindex]] += sum(
            sum(sample.values) for sample in profile.samples)
    assert totals == stored.totals


def test_a_refused_segment_does_not_hold_up_the_rest(stored, tmp_path):
    refill(stored, tmp_path / "store", "otlp")
    with receiver(400) as (url, taken):
        messages = clrscope("watch", "none", "-o", tmp_path / "store", "-d", "1ms", "--otlp", url).stderr
    assert "has refused a segment" in messages and taken and list(tmp_path.glob("store/spool/*/*")) == []
