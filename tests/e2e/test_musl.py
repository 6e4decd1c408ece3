"""The runtime for Alpine, on musl, whose code has no unwind tables."""
import os
import signal

import pytest
import test_async
import test_attach
import test_dump_capture
import test_dump_diagnoses
import test_harmless
import test_truth
from harness import HEAPS, clrscope, dotnet, launcher, ready
from heaps import Heap, core, snapshot
from watching import checks_of

MUSL = os.environ["MUSL_RUNTIME"]


def test_stacks_are_whole(out):
    test_attach.test_code_and_threads_from_before_the_attach(MUSL, out)
    test_truth.test_stacks_pass_through_hardware_faults(launcher(MUSL, out))
    report = launcher(MUSL, out)("jit", 1, options=["--rate", 2000]).report()
    assert report["truncated"] <= report["samples"] // 200


@pytest.mark.slow
def test_attach_cycles_under_churn(out):
    test_harmless.attach_cycles(MUSL, out, cycles=8, seconds=2)


def test_awaiters_and_requests(out):
    test_async.test_samples_have_their_chain_and_their_endpoint(MUSL, True, [], out)


def test_the_heap_is_that_of_the_same_program_on_glibc(newest, tmp_path):
    with ready(newest, HEAPS, "roots") as target:
        truth = Heap(target.pid).held()
    with ready(dotnet(MUSL), HEAPS, "roots") as target:
        for heap in (snapshot(target.pid, tmp_path / "heap"), core(MUSL, target.pid, tmp_path / "core")):
            assert heap.held() == truth != {}
        checks = checks_of(target.pid)
        assert "on musl" in checks["record, watch"]["detail"] and checks["--nativemem"]["works"] == "no"
        assert "musl" in clrscope("record", target.pid, "--nativemem", "-o", tmp_path / "out", status=1).stderr


def test_a_deadlock_and_a_crash(tmp_path):
    test_dump_diagnoses.test_a_deadlock(MUSL, "monitor")
    test_dump_capture.test_dump_on_a_crash(MUSL, "native", "0xbeef0000", signal.SIGSEGV, tmp_path)


@pytest.mark.soak
def test_soak(out):
    test_harmless.attach_cycles(MUSL, out, cycles=100, seconds=60)
