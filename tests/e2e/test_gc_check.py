"""Bugs that the stock collector lets pass, and check mode does not."""
import os
import signal
import subprocess

import pytest
from collector import collections_of, gc_run, on_stock, unwrapped, without_cores
from harness import ROOT, environment

ABORTED = 128 + signal.SIGABRT
SOURCE = (ROOT / "tests/programs/Collected/Bugs.cs").read_text().splitlines()
STALE_LINE = 1 + next(index for index, line in enumerate(SOURCE) if "// the stale write" in line)
PIXELS = "That was inside a Collected.Pixel[]"

BUGS = {
    "stale-write": ["stale pointer", "It wrote to", PIXELS, "+ 56)",
                    f"managed 1): Collected.Bugs.StaleWrite (Bugs.cs:{STALE_LINE})"],
    "stale-read": ["It read from", "inside a System.String", "+ 18)", "managed 1): Collected.Bugs.StaleRead"],
    "stale-native": [PIXELS, "Collected.Native.memset Collected.Bugs.StaleNative"],
    "stale-field": ["inside a Collected.Account", "Collected.Bugs.StaleField"],
    "stale-large": [PIXELS, "+ 200016)", "Collected.Bugs.StaleLarge"],
    "stale-beside-pin": [PIXELS, "A pinned object kept that page open"],
    "dead-pinned": [PIXELS, "Collected.Bugs.DeadPinned"],
    "delegate": ["a delegate of type Collected.Comparer", "Collected.Native.qsort Collected.Bugs.DeadDelegate"],
    "overrun": ["past the end of a System.Byte[]", "by 8 bytes"],
    "overrun-by-one": ["past the end of a System.Byte[]", "by 1 byte "],
    "overrun-far": ["past the end of a System.Byte[]"],
    "overrun-string": ["past the end of a System.String"],
    "overrun-at-exit": ["past the end of a System.Byte[]"],
    "underrun": ["damaged object", "System.Int32[]"],
    "keep-alive": ["dying of SIGSEGV", "Collected.Native.memset Collected.Canvas.Fill",
                   "ago Collected.Canvas (1 time)"],
}
OF_EACH_SORT = ["stale-write", "delegate", "overrun-by-one", "keep-alive"]


def check_caught(kind, runtime):
    done = gc_run("check", runtime, "bug", kind, status=128 + signal.SIGSEGV if kind == "keep-alive" else ABORTED)
    for part in BUGS[kind]:
        assert part in unwrapped(done.stderr), done.stderr


@pytest.mark.parametrize("kind", BUGS)
def test_a_bug_is_caught(kind, runtime):
    assert on_stock(runtime, "bug", kind) == "passed\n"
    check_caught(kind, runtime)


def test_an_overrun_that_faults_is_no_stale_pointer(runtime):
    text = unwrapped(gc_run("check", runtime, "bug", "overrun-past-the-page", status=ABORTED).stderr)
    assert "past the end of a System.Byte[]" in text and "stale" not in text
    assert "Collected.Native.memset Collected.Bugs.OverrunPastThePage" in text


@pytest.mark.also_on(8, kind="stale-write")
@pytest.mark.also_on(9, kind="delegate")
@pytest.mark.also_on(11, kind="overrun-by-one")
@pytest.mark.also_on(11, kind="keep-alive")
@pytest.mark.parametrize("runs", [1, pytest.param(20, marks=pytest.mark.soak)])
@pytest.mark.parametrize("kind", OF_EACH_SORT)
def test_it_is_caught_every_time(kind, runs, runtime):
    for _ in range(runs):
        check_caught(kind, runtime)


@pytest.mark.soak
@pytest.mark.one_runtime
@pytest.mark.parametrize("kind", [kind for kind in BUGS if kind not in OF_EACH_SORT])
def test_so_are_its_variants(kind, runtime):
    for _ in range(20):
        check_caught(kind, runtime)


@pytest.mark.also_on(8)
def test_the_same_done_right_raises_no_alarm(runtime):
    done = gc_run("check", runtime, "bug", "none", options=["--verify"])
    assert done.stdout == "passed\n" and len(done.stderr.splitlines()) == 1


def test_the_type_is_known_thousands_of_collections_later(runtime):
    done = gc_run("check", runtime, "bug", "stale-late", status=ABORTED)
    assert PIXELS in unwrapped(done.stderr) and collections_of(done.stderr) > 4000


def test_a_long_interval_lets_the_bug_pass(runtime):
    done = gc_run("check", runtime, "bug", "stale-write", options=["--interval", "10MB", "--no-timer"])
    assert collections_of(done.stderr) == 0


@pytest.mark.parametrize("mode", ["collect", "check"])
def test_verify_finds_a_forged_reference(mode, runtime):
    done = gc_run(mode, runtime, "bug", "forged-reference", options=["--verify", "--interval", "64KB"], status=ABORTED)
    assert "offset 8 of a Collected.Account" in done.stderr and "holds 0x12345678" in unwrapped(done.stderr)


@pytest.mark.also_on(9)
def test_an_unhandled_exception_is_no_memory_bug(runtime):
    done = gc_run("check", runtime, "bug", "throw", status=ABORTED)
    assert "InvalidOperationException: planted" in done.stderr and "The stack of" not in done.stderr


def test_addresses_are_used_again(runtime):
    done = gc_run("check", runtime, "graph", 2, 20_000, env=environment(DOTNET_GCRegionRange=f"{64 << 20:x}"))
    assert done.stdout == on_stock(runtime, "graph", 2, 20_000)
    assert "went through all its addresses" in done.stderr


@pytest.mark.one_runtime
def test_more_pins_than_there_are_mappings(runtime):
    done = gc_run("check", runtime, "pins", 40_000, options=["--interval", "100MB", "--no-timer"])
    assert done.stdout == "40000\n" and "could not be protected" in done.stderr


@pytest.mark.root
def test_as_an_ordinary_user(public):
    done = subprocess.run([public / "clrscope", "gc-run", "--mode", "check", "--", public / "runtime/dotnet",
                           public / "collected/Collected.dll", "bug", "stale-write"], user=65534, group=65534,
                          cwd=public, env={"PATH": os.defpath}, preexec_fn=without_cores, capture_output=True,
                          text=True)
    assert done.returncode == ABORTED
    assert all(part in unwrapped(done.stderr) for part in BUGS["stale-write"]), done.stderr
