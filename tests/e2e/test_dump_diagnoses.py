"""Every planted hang and crash is named, and a healthy process gets nothing."""
import ctypes
import json
import os
import signal
import threading
import time
from pathlib import Path

import pytest
from dumps import Dump, about_the_program, captured, crashed, place_of, taken_by_runtime, troubled
from harness import TROUBLES, WEB, clrscope, dotnet, finish, started, wait_until
from heaps import stopped_threads


def only(findings, kind):
    assert [finding["kind"] for finding in findings] == [kind], findings
    return findings[0]


DEADLOCKS = {
    "monitor": ["the monitor of Bank.Deadlocks.Checking", "the monitor of Bank.Deadlocks.Savings",
                place_of("Deadlocks.cs", "wait")],
    "synchronized": ["the monitor of Bank.Deadlocks.Checking", "Bank.Account.Use"],
    "timed": ["has a time limit"],
    "lock": ["System.Threading.Lock at"],
    "mutex": ["the pthread mutex at"],
    "mixed": ["the pthread mutex at", "the monitor of Bank.Deadlocks.Checking"],
    "reader-writer": ["Bank.Deadlocks.Rates"],
    "join": ["the end of 'Auditor'"],
    "task": ["a task that 'Auditor'"]}


@pytest.mark.also_on(8, 11, kind="monitor")
@pytest.mark.also_on(9, 11, kind="lock")
@pytest.mark.also_on(8, kind="reader-writer")
@pytest.mark.also_on(11, kind="task")
@pytest.mark.parametrize("kind", DEADLOCKS)
def test_a_deadlock(runtime, kind):
    if kind == "lock" and runtime.startswith("8."):
        pytest.skip(".NET 8 has no System.Threading.Lock")
    with troubled(runtime, f"deadlock={kind}") as target:
        finding = only(Dump(target.pid).findings(), "deadlock")
        assert finish(target)[0] == 0
    assert sorted(finding["threads"]) == ["Auditor", "Teller"]
    for words in (*DEADLOCKS[kind], "1 more thread is held up"):
        assert words in finding["message"]
    assert ("time limit" in finding["message"]) == (kind == "timed")


HANGS = {
    "abandon": ("abandoned-lock", ["Teller"], "Bank.Deadlocks.Checking"),
    "starve": ("thread-pool-starvation", None, "all in Bank.Hangs.Serve"),
    "finalizer": ("blocked-finalizer", [".NET Finalizer"], "Bank.Statement.Finalize"),
    "exit": ("blocked-finalizer", [".NET Finalizer"], "the ProcessExit handler Bank."),
    "initializer": ("deadlock", None, "the type initializer of Bank.Rates, which 'Teller'"),
    "hold-up=blocked": ("gc-held-up", ["Holder"], "[SuppressGCTransition]")}


@pytest.mark.also_on(8, plant="starve")
@pytest.mark.also_on(8, 11, plant="initializer")
@pytest.mark.parametrize("plant", HANGS)
def test_a_hang_live_and_in_a_core(runtime, plant, tmp_path):
    kind, threads, words = HANGS[plant]
    with troubled(runtime, plant) as target:
        live = Dump(target.pid)
        wait_until(live.findings)
        for dump in (live, captured(runtime, target.pid, tmp_path / "core")):
            finding = only(dump.findings(), kind)
            assert threads in (None, finding["threads"]) and words in finding["message"]
        assert stopped_threads(target.pid) == 0
    (tmp_path / "core").unlink()


@pytest.mark.slow
def test_a_thread_holds_up_a_collection_while_the_runtime_signals_it(runtime):
    """The runtime repeats its signal. More of them make it likely that a look finds the thread in the handler."""
    # Without a limit they fill the queue that all of a user's processes share, and other tests get no timer.
    with troubled(runtime, "hold-up=blocked", prefix=["prlimit", "--sigpending=200"]) as target:
        live = Dump(target.pid)
        wait_until(live.findings)
        holder = next(int(task.name) for task in Path(f"/proc/{target.pid}/task").iterdir()
                      if (task / "comm").read_text() == "Holder\n")
        done = threading.Event()

        def pester():
            tgkill = ctypes.CDLL(None).tgkill
            while not done.is_set():
                tgkill(target.pid, holder, int(signal.SIGRTMIN))

        threading.Thread(target=pester).start()
        try:
            for _ in range(5):
                assert "in read, called in Bank.Hangs.Doze" in only(live.findings(), "gc-held-up")["message"]
        finally:
            done.set()


@pytest.mark.parametrize("server", [0, 1])
def test_a_thread_that_spins_holds_up_a_collection(runtime, server, tmp_path):
    with troubled(runtime, "hold-up=spin", DOTNET_gcServer=server) as target:
        wait_until(Dump(target.pid).findings)
        finding = only(Dump(target.pid).findings(), "gc-held-up")
        doubt = only(captured(runtime, target.pid, tmp_path / "core").findings(), "collection-starting")
    assert finding["threads"] == doubt["threads"] == ["Holder"] and "Bank.Hangs.Spin" in finding["message"]
    assert doubt["about"] == "measurement"
    (tmp_path / "core").unlink()


def test_without_a_diagnostics_socket_or_when_stopped(runtime):
    with troubled(runtime, "deadlock=mixed", DOTNET_EnableDiagnostics=0) as target:
        only(Dump(target.pid).findings(), "deadlock")
        target.send_signal(signal.SIGSTOP)
        count = len(os.listdir(f"/proc/{target.pid}/task"))
        wait_until(lambda: stopped_threads(target.pid) == count)
        only(Dump(target.pid).findings(), "deadlock")
        wait_until(lambda: stopped_threads(target.pid) == count)
        target.send_signal(signal.SIGCONT)
        assert finish(target)[0] == 0


CRASHES = {
    "unhandled": ("unhandled-exception", ['Bank.OverdraftException ("No cover")', place_of("Crashes.cs", "throw"),
                                          "caused by System.FormatException", "Bank.Crashes.Parse"]),
    "null": ("unhandled-exception", ["System.NullReferenceException", "Bank.Crashes.Touch"]),
    "divide": ("unhandled-exception", ["System.DivideByZeroException"]),
    "overflow": ("stack-overflow", ["Bank.Crashes.Ping", "Bank.Crashes.Pong", "under Bank.Crashes.Crash"]),
    "memory": ("out-of-memory", ["Bank.Crashes.Hoard", "1.00 MB for a System.Int64[]", "most of all System.Int64[]",
                                 "limit is 67.1 MB, set by DOTNET_GCHeapHardLimit=4000000"]),
    "small-objects": ("out-of-memory", ["Bank.Crashes.HoardInLocal", "allocate 2.02 kB for a System.Object[]",
                                        "has left the methods", "most of all System.Object[]"]),
    "reference": ("unhandled-exception", ["because `loan.Client.Home` was null"]),
    "managed": ("access-violation", ["0xdead0000", "with `mov qword ptr",
                                     "Bank.Crashes.Touch " + place_of("Crashes.cs", "write")]),
    "native": ("access-violation", ["0xbeef0000", "libc.so.6", "nearest managed frame is Bank.Crashes.",
                                    place_of("Crashes.cs", "call")]),
    "fail-fast": ("fail-fast", ["Bank.Crashes.Crash"]),
    "abort": ("fatal-signal", ["called abort", "Bank.Crashes."])}


@pytest.mark.parametrize("writer", ["createdump", "kernel"])
@pytest.mark.parametrize("plant", CRASHES)
def test_a_crash(runtime, plant, writer, tmp_path):
    kind, phrases = CRASHES[plant]
    dump = crashed(runtime, plant, tmp_path, writer)
    finding = only(dump.findings(), kind)
    assert finding["threads"] == ["Teller"]
    for words in phrases:
        assert words in finding["message"]
    if kind == "access-violation":
        assert f"at {finding['registers']['rip']} in" in finding["message"]
    lines = dump.text("analyze").splitlines()
    assert len(lines) < 70 and lines[0].startswith("Troubles (pid ")
    dump.target.unlink()


@pytest.mark.slow
def test_an_overflow_of_a_large_stack(runtime, tmp_path):
    finding = only(crashed(runtime, "overflow-of-main", tmp_path, "kernel").findings(), "stack-overflow")
    assert "Bank.Crashes.Ping" in finding["message"]


@pytest.mark.slow
def test_a_heap_limit_from_the_settings_file(runtime, tmp_path):
    settings = json.loads(TROUBLES.with_suffix(".runtimeconfig.json").read_text())
    settings["runtimeOptions"].setdefault("configProperties", {})["System.GC.HeapHardLimit"] = 50_331_648
    (tmp_path / "limited.json").write_text(json.dumps(settings))
    dump = crashed(runtime, "memory", tmp_path, host_options=["exec", "--runtimeconfig", tmp_path / "limited.json"])
    assert ("limit is 50.3 MB, set by System.GC.HeapHardLimit=50331648 in runtimeconfig.json"
            in only(dump.findings(), "out-of-memory")["message"])


@pytest.mark.parametrize("looks", [8, pytest.param(150, marks=pytest.mark.soak)])
def test_a_healthy_process_gets_no_diagnosis(runtime, looks, tmp_path):
    with troubled(runtime, "healthy") as target:
        for _ in range(looks):
            assert Dump(target.pid).findings() == []
        assert "Nothing was found" in Dump(target.pid).text("analyze")
        for _ in range(looks // 8):
            findings = taken_by_runtime(runtime, target.pid, tmp_path / "core").findings()
            assert about_the_program(findings) == []
        assert finish(target)[0] == 0
    (tmp_path / "core").unlink()


@pytest.mark.slow
def test_a_service_under_load_gets_no_diagnosis(runtime):
    with started(dotnet(runtime), WEB) as service:
        with started("wrk", "-t1", "-c16", "-d60s", f"{service.stdout.readline().strip()}/products/20"):
            time.sleep(1)
            for _ in range(8):
                assert Dump(service.pid).findings() == []
            for command in ("threads", "locks", "async", "async-locals", "exceptions", "threadpool", "modules"):
                clrscope("dump", command, service.pid)
        assert service.poll() is None
