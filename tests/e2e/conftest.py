"""Every test runs on the last of the runtimes, and on those that its `also_on` names. With --full it runs on all."""
import functools
import http.server
import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "heaps", "dumps", "pages", "collector", "service", "watching", "lent",
                               "marked")
from harness import (BUILD, CLRSCOPE, COLLECTED, FULL, HEAPS, PATIENCE, PROBE, ROOT, SOAK_SECONDS,  # noqa: E402
                     TROUBLES, Recording, ask, clrscope, dotnet, environment, finish, lacking, launcher, major,
                     output_of, ready, recording_of, serving)
from lending import backends  # noqa: E402
from shop import SHOP  # noqa: E402
from stored import stored  # noqa: E402

RUNTIMES = os.environ["CLRSCOPE_TEST_RUNTIMES"].split()
ONLY_WITH_FULL = ("slow", "soak", "install", "windows")
# A test that takes this many seconds, with its fixtures, has hung.
TIMEOUT, TIMEOUT_OF_FULL_ONLY = 300, 1800 + 3 * SOAK_SECONDS


def pytest_configure():
    # A signal that is ignored, as under nohup, is ignored in every child too. One that is handled is not.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_generate_tests(metafunc):
    if "runtime" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker
        metafunc.parametrize("runtime", RUNTIMES[-1:] if marker("one_runtime") else RUNTIMES)


def is_in_a_plain_run(item):
    if any(item.get_closest_marker(name) for name in ONLY_WITH_FULL):
        return False
    case = item.callspec.params if hasattr(item, "callspec") else {}
    version = case.get("runtime", RUNTIMES[-1])
    return version == RUNTIMES[-1] or any(
        major(version) in mark.args and all(case[name] == value for name, value in mark.kwargs.items())
        for mark in item.iter_markers("also_on"))


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if FULL or is_in_a_plain_run(item)]
    for item in items:
        is_long = any(item.get_closest_marker(name) for name in ONLY_WITH_FULL)
        item.add_marker(pytest.mark.timeout((TIMEOUT_OF_FULL_ONLY if is_long else TIMEOUT) * PATIENCE))
        if item.get_closest_marker("root") and os.geteuid() != 0:
            item.add_marker(pytest.mark.skip(reason="needs root"))


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        for path in mark.args:
            if not path.exists():
                lacking(f"{path.relative_to(BUILD)} is not installed")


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
    return launcher(runtime, out)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    @functools.cache
    def launch(version, workload, options):
        return launcher(version, tmp_path_factory.mktemp("shared") / "out.clrscope")(*workload, options=options)
    return launch


@pytest.fixture
def shared_profile(runtime, recordings):
    """Like `profile`, but the tests of a module that ask for the same recording get the same one."""
    return lambda *workload, options=(): recordings(runtime, workload, tuple(options))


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


@pytest.fixture
def file_server(tmp_path, monkeypatch):
    """A file server on loopback: its folder, its address, and the paths asked of it."""
    folder, asked = tmp_path / "served", []
    folder.mkdir()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with serving(functools.partial(Handler, directory=folder)) as url:
        yield folder, url, asked


@pytest.fixture(scope="module")
def servers():
    """What tests/programs/Lending talks to."""
    with backends(dotnet(RUNTIMES[-1].removesuffix("-windows"))) as all_of_them:
        yield all_of_them


@pytest.fixture(scope="module")
def browser():
    from browser import chromium
    with chromium() as driver:
        yield driver


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def each_browser(request):
    if request.param == "chromium":
        yield request.getfixturevalue("browser")
        return
    from browser import firefox
    geckodriver = BUILD / "consumers/firefox/bin/geckodriver"
    if not geckodriver.exists():
        lacking("geckodriver is not installed")
    with firefox(geckodriver) as driver:
        yield driver


@pytest.fixture(scope="session")
def sample():
    """One recording with both metrics, hostile names and several threads."""
    return stored("names")


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    output_of(ROOT / "scripts/package.sh", folder, env=environment(CLRSCOPE_IS_BUILT=1))
    return folder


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
