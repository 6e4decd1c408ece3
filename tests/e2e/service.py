"""Runs tests/programs/Shop under clrscope, and sends it requests."""
import contextlib
import json
import subprocess
import urllib.request

from harness import CLRSCOPE, Recording, ask, dotnet, finish, recording_of, started
from shop import SHOP, load_command


def trace_of(number):
    return f"{0xABCDEF0000 + number:032x}"


class Service:
    def __init__(self, process, out):
        self.process = process
        self.url = process.stdout.readline().strip()
        self.recording = Recording(out)

    def get(self, path, data=None, **headers):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(urllib.request.Request(self.url + path, data, headers), timeout=60) as response:
            return response.read().decode()

    def get_spiky(self):
        """200 requests, of which those with the traces 1050 and 1150 are slow."""
        for number in range(200):
            self.get(f"/spiky/{number}", traceparent=f"00-{trace_of(1000 + number)}-00000000000000aa-01")

    def load(self, paths, seconds, connections=8):
        summary = subprocess.run(load_command(self.url, self.recording.path.parent, paths, seconds, connections),
                                 capture_output=True, text=True, check=True).stdout
        assert "Non-2xx" not in summary and "Socket errors" not in summary, summary

    def truth(self, line=""):
        """What it has measured since it was last asked."""
        return json.loads(ask(self.process, line))


@contextlib.contextmanager
def running(runtime, out, *arguments, prefix=(), **launch):
    with started(*prefix, dotnet(runtime), SHOP, *arguments, **launch) as process:
        yield Service(process, out)
        assert finish(process)[0] == 0


@contextlib.contextmanager
def recorded(runtime, out, options, *arguments, attaches=False, warm=()):
    """The paths of `warm` are asked for first, which an attach does not see."""
    prefix = () if attaches else (CLRSCOPE, "run", "-o", out, *options, "--")
    with running(runtime, out, *arguments, prefix=prefix) as service:
        for path in warm:
            service.get(path)
        with recording_of(service.process.pid, out, *options) if attaches else contextlib.nullcontext():
            yield service


def endpoints_of(report):
    return {each["name"]: each for each in report["endpoints"]}
