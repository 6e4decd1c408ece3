"""Every test runs on the last of the runtimes, and those marked `smoke` on the others too."""
import json
import os
import shutil
import signal
import tempfile
import zlib
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "heaps", "dumps", "pages", "collector", "service", "watching")
from harness import (BUILD, CLRSCOPE, COLLECTED, HEAPS, PROBE, TROUBLES, Recording, ask, clrscope,  # noqa: E402
                     dotnet, finish, major, ready, recording_of)
from shop import SHOP  # noqa: E402

RUNTIMES = os.environ["CLRSCOPE_TEST_RUNTIMES"].split()
FULL = os.environ.get("CLRSCOPE_TEST_FULL") == "1"


def pytest_configure():
    # A signal that is ignored, as under nohup, is ignored in every child too. One that is handled is not.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_generate_tests(metafunc):
    if "runtime" in metafunc.fixturenames:
        everywhere = metafunc.definition.get_closest_marker("smoke") or (
            FULL and not metafunc.definition.get_closest_marker("one_runtime"))
        metafunc.parametrize("runtime", [
            version for version in (RUNTIMES if everywhere else RUNTIMES[-1:])
            if major(version) < 11 or not metafunc.definition.get_closest_marker("before_net_11")])


def is_its_turn(item):
    """Without --full, each case of a smoke test takes the last runtime and one other, unless it says "everywhere"."""
    version = item.callspec.params.get("runtime") if hasattr(item, "callspec") else None
    others = RUNTIMES[:-1]
    if FULL or version not in others or "everywhere" in item.get_closest_marker("smoke").args:
        return True
    return version == others[zlib.crc32(item.name.replace(version, "").encode()) % len(others)]


def pytest_collection_modifyitems(items):
    items[:] = filter(is_its_turn, items)
    for item in items:
        if item.get_closest_marker("soak") and not FULL:
            item.add_marker(pytest.mark.skip(reason="a soak: runs with --full"))
        if item.get_closest_marker("root") and os.geteuid() != 0:
            item.add_marker(pytest.mark.skip(reason="needs root"))


@pytest.fixture
def newest():
    """The host of the newest runtime, for tests that do not depend on the runtime."""
    return dotnet(RUNTIMES[-1])


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.clrscope"


@pytest.fixture
def copy(whole, tmp_path):
    """A copy, to be damaged, of the module's `whole` core."""
    shutil.copy(whole.target, tmp_path / "core")
    yield type(whole)(tmp_path / "core", *whole.options)
    (tmp_path / "core").unlink()


@pytest.fixture
def profile(runtime, out):
    """Runs one workload of the probe under `clrscope run`."""
    def launch(*workload, options=(), **more):
        done = clrscope("run", "-o", out, *options, "--", dotnet(runtime), PROBE, *workload, **more)
        return Recording(out, done.stdout)
    return launch


@pytest.fixture(params=["run", "record"])
def planted(request, runtime, out):
    """Records one planted case, on launch and on attach. Returns the recording, and what the program measured."""
    def launch(kind, *options):
        done = clrscope("run", "-o", out, *options, "--", dotnet(runtime), PROBE, "planted", kind)
        return Recording(out), json.loads(done.stdout.splitlines()[1])

    def attach(kind, *options):
        with ready(dotnet(runtime), PROBE, "planted", kind) as target:
            with recording_of(target.pid, out, *options):
                truth = json.loads(ask(target))
            assert finish(target)[0] == 0
        return Recording(out), truth

    chosen = launch if request.param == "run" else attach
    chosen.attaches = chosen is attach
    return chosen


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("selenium")
    from browser import chromium
    with chromium() as driver:
        yield driver


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """One recording with both metrics, hostile names and several threads."""
    path = tmp_path_factory.mktemp("sample") / "names.clrscope"
    clrscope("run", "--cpu", "--wall", "-o", path, "--", dotnet(RUNTIMES[-1]), PROBE, "names")
    return Recording(path)


@pytest.fixture(scope="session")
def public():
    """clrscope, a runtime and the programs, in a folder that every user can read."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file in (CLRSCOPE, *CLRSCOPE.parent.glob("libclrscope_*.so")):
            shutil.copy(file, folder)
        shutil.copytree(BUILD / "runtimes" / RUNTIMES[-1], folder / "runtime")
        shutil.copytree(PROBE.parent, folder / "probe")
        shutil.copytree(HEAPS.parent, folder / "heaps")
        shutil.copytree(TROUBLES.parent, folder / "troubles")
        shutil.copytree(COLLECTED.parent, folder / "collected")
        shutil.copytree(SHOP.parent, folder / "shop")
        for path in folder.rglob("*"):
            path.chmod(0o755)
        folder.chmod(0o1777)
        yield folder
