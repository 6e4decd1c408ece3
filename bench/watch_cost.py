"""What `watch` adds to the CPU time of a service that keeps a CPU busy."""
import contextlib
import signal
import tempfile
import time
from collections.abc import Iterator

from common import CLRSCOPE, WEB, Process, load_on, table
from twins import HEADS, PINNED, compare, requests


@contextlib.contextmanager
def watched(pid: int) -> Iterator[Process]:
    with tempfile.TemporaryDirectory() as folder, Process([CLRSCOPE, "watch", pid, "-o", folder]) as watch:
        while "watching" not in (line := watch.line()):
            assert watch.popen.poll() is None, line
        yield watch
        watch.popen.send_signal(signal.SIGINT)
        watch.popen.wait(60)


with Process([*PINNED, WEB]) as one, Process([*PINNED, WEB]) as other, load_on(one), load_on(other):
    time.sleep(20)
    table("Cost of watching a busy service", HEADS,
          compare("Web service", (one, other), requests, {"`watch`": watched}))
