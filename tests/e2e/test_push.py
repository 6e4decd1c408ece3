"""What `watch` pushes to Pyroscope and OTLP endpoints, read by their published protocols. No real server is tried."""
import base64
import contextlib
import gzip
import http.server
import importlib
import socket
import subprocess
import time

import pytest
from conftest import RUNTIMES
from harness import OUTSIDE, clrscope, dotnet, environment, serving
from test_exports import OTLP
from watching import busy, refill, watching

PYROSCOPE = OUTSIDE / "pyroscope"
# Control characters grow as they are escaped.
LABELS = [f"--label=a{number:02}={chr(1) * 1000 if number == 0 else number}" for number in range(30)]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with busy(dotnet(RUNTIMES[-1]), OTEL_SERVICE_NAME="cart", OTEL_RESOURCE_ATTRIBUTES="service.version=7") as target, \
            watching(tmp_path_factory.mktemp("stored") / "store", target.pid, "--cpu", "--wall", *LABELS) as watch:
        watch.wait_for_segments(2)
    watch.totals = {metric: watch.window.report("--metric", metric)["total"] for metric in ("cpu", "wall")}
    assert all(watch.totals.values())
    return watch


@contextlib.contextmanager
def receiver(*answers):
    """Its address, and the requests that it has taken. It gives these answers, and then status 200.

    An answer is a status, or a function of the request that gives the status, the headers and the body."""
    left, taken = list(answers), []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.body, self.time = self.rfile.read(int(self.headers["Content-Length"])), time.monotonic()
            answer = left.pop(0) if left else 200
            status, headers, body = answer(self) if callable(answer) else (answer, {}, b"")
            taken.extend([self] if status == 200 and not body else [])
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    with serving(Handler) as url:
        yield url, taken


def assert_fits_pyroscope(labels, samples, size, start):
    """Its default limits. `labels` are all that one of the samples gets."""
    assert len(labels) <= 30 and max(len(value.encode()) for value in labels.values()) <= 2048
    assert samples <= 16_000 and size <= 2 * 2**20 and -600 < time.time() - start / 1e9 < 3600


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
        assert_fits_pyroscope({**labels, "thread": "", "endpoint": ""}, len(profile.sample), profile.ByteSize(),
                              profile.time_nanos)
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
        messages = clrscope("watch", "none", "-o", tmp_path / "store", "-d", "1ms", "--otlp", url).stderr
    assert messages.count("these are cut or left out: a00, ") == 1 and "a29" in messages
    totals = dict.fromkeys(stored.totals, 0)
    for request in taken:
        assert [request.path, request.headers["Content-Type"], request.headers["Content-Encoding"]] == [
            "/v1development/profiles", "application/x-protobuf", "gzip"]
        message = parsed(service.ExportProfilesServiceRequest, gzip.decompress(request.body))
        [resource] = message.resource_profiles
        labels = {each.key: each.value.string_value for each in resource.resource.attributes}
        assert labels.items() >= {
            "service.name": "cart", "service.version": "7", "host.name": socket.gethostname()}.items()
        [profile] = resource.scope_profiles[0].profiles
        assert profile.period_type == profile.sample_type and profile.period > 0
        added = ["__name__", "__delta__", "__otel__", "service_name", "thread.name", "thread.id", "endpoint"]
        assert_fits_pyroscope(labels | dict.fromkeys(added, ""), len(profile.samples), message.ByteSize(),
                              profile.time_unix_nano)
        totals[message.dictionary.string_table[profile.sample_type.type_strindex]] += sum(
            sum(sample.values) for sample in profile.samples)
    assert totals == stored.totals


def pushed(stored, folder, *answers):
    """The messages of a watch that sends the stored segments, what the server has taken, and what is left."""
    refill(stored, folder, "otlp")
    with receiver(*answers) as (url, taken):
        messages = clrscope("watch", "none", "-o", folder, "-d", "1ms", "--otlp", url).stderr
    return messages, taken, list(folder.glob("spool/*/*"))


def test_a_refused_profile_is_counted_and_holds_up_no_other(stored, tmp_path):
    count = len(pushed(stored, tmp_path / "all")[1])
    # A response in which partial_success has one rejected profile, and one in which it has only a message.
    rejection, warning = b"\n\x0b\x08\x01\x12\x07too old", b"\n\x06\x12\x04slow"
    for answer, text in [(400, "HTTP status 400"), (lambda _: (200, {}, rejection), "too old")]:
        messages, taken, left = pushed(stored, tmp_path / text[:3], answer)
        assert "has refused a segment" in messages and text in messages and "1 segment did not reach" in messages
        assert (len(taken), left) == (count - 1, [])
    messages, _, left = pushed(stored, tmp_path / "warned", lambda _: (200, {}, warning))
    assert "warns: slow" in messages and "did not reach" not in messages and left == []


def test_a_segment_that_is_always_put_off_holds_up_no_other(stored, tmp_path):
    first = []

    def answer(request):
        first.append(request.body)
        return 429 if request.body == first[0] else 200, {}, b""

    _, taken, left = pushed(stored, tmp_path / "store", *[answer] * 100)
    assert taken and [path.name for path in left] == [stored.segments()[0].name]


def test_retry_after_is_obeyed(stored, tmp_path):
    times = []

    def answer(request):
        times.append(request.time)
        return 503, {"Retry-After": "2"}, b""

    _, taken, left = pushed(stored, tmp_path / "store", answer)
    assert taken[0].time - times[0] >= 2 and left == []
