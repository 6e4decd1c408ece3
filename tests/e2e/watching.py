"""What the tests of `watch` and `doctor` share."""
import collections
import contextlib
import json
import shutil
import signal
import subprocess

from harness import CLRSCOPE, PROBE, Recording, clrscope, environment, ready, started, wait_until


class Watch:
    def __init__(self, process, folder):
        self.process = process
        self.folder = folder
        self.window = Recording(folder)

    def messages(self):
        return self.folder.with_suffix(".log").read_text()

    def wait_for(self, text, count=1):
        wait_until(lambda: self.messages().count(text) >= count or self.process.poll() is not None, 60)
        assert self.process.returncode in (None, 0), self.messages()
        assert self.messages().count(text) >= count, self.messages()

    def segments(self):
        return sorted(self.folder.glob("window/*/*.clrscope"))

    def spooled(self):
        return list(self.folder.glob("spool/*/*"))

    def wait_for_segments(self, count):
        known = set(self.segments())
        wait_until(lambda: len(set(self.segments()) - known) >= count, 60)

    def kill(self):
        self.process.kill()
        assert self.process.wait() == -signal.SIGKILL, self.messages()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.messages()


@contextlib.contextmanager
def watching(folder, *arguments, prefix=(), executable=CLRSCOPE, **launch):
    """Always name the processes: no test may attach to another's."""
    options = [] if "--segment" in arguments else ["--segment", "1s"]
    with open(folder.with_suffix(".log"), "w") as log, started(
            *prefix, executable, "watch", "-o", folder, *options, *arguments, stderr=log, stdout=subprocess.DEVNULL,
            **launch) as process:
        watch = Watch(process, folder)
        yield watch
        # A status that the test has not taken itself is checked here, also of a watch that has ended early.
        if process.returncode is None:
            watch.stop()


def named(folder, name):
    """A path of the probe under which it has this name."""
    for file in PROBE.parent.iterdir():
        link = folder / file.name.replace("Probe.", f"{name}.")
        if not link.is_symlink():
            link.symlink_to(file)
    return folder / f"{name}.dll"


def busy(host, program=PROBE, **variables):
    return ready(host, program, "serve", env=environment(**variables))


def summed(stacks):
    sums = collections.Counter()
    for frames, weight in stacks:
        sums[tuple(frames)] += weight
    return sums


def refill(watch, folder, sink):
    """Makes `folder` a window with all the segments of that watch in a spool."""
    (folder / "spool" / sink).mkdir(parents=True, exist_ok=True)
    shutil.copy(watch.folder / "format", folder)
    for path in watch.segments():
        shutil.copy(path, folder / "spool" / sink)


def checks_of(*process, **launch):
    return {each["name"]: each
            for each in json.loads(clrscope("doctor", *process, "--json", **launch).stdout)["checks"]}
