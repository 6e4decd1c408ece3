"""What is loaded into the target works on the oldest glibc that .NET does."""
import os
import re
import signal

import pytest
import test_async
import test_attach
import test_dump_capture
import test_dump_diagnoses
import test_gc_check
import test_harmless
import test_heap_owners
import test_native_memory
import test_truth
from dumps import captured
from harness import CLRSCOPE, dotnet, launcher, output_of
from watching import busy, checks_of

on_old_glibc = pytest.mark.parametrize("old", [
    pytest.param(name, marks=[pytest.mark.slow, pytest.mark.needs(dotnet(name))])
    for name in os.environ["OLD_GLIBC_RUNTIMES"].split()])


@pytest.mark.parametrize("name", ["agent", "gc"])
def test_a_library_needs_glibc_2_17_alone(name):
    text = output_of("readelf", "--dynamic", "--version-info", CLRSCOPE.parent / f"libclrscope_{name}.so")
    assert re.findall(r"\(NEEDED\).*\[(.*)]", text) == ["libdl.so.2", "libpthread.so.0", "libc.so.6"]
    assert "NODELETE" in text and "BIND_NOW" in text and "PATH)" not in text
    versions = re.findall(r"Name: GLIBC_(\S+)", text)
    assert max(tuple(map(int, version.split("."))) for version in versions) == (2, 17)


@on_old_glibc
def test_stacks_are_whole(old, out):
    with busy(dotnet(old)) as target:
        assert f"libc-{old.split('glibc')[1]}.so" in output_of("cat", f"/proc/{target.pid}/maps")
        assert {check["works"] for name, check in checks_of(target.pid).items()
                if name in ("record, watch", "--nativemem", "snapshot, heap", "dump")} == {"yes"}
    test_attach.test_code_and_threads_from_before_the_attach(old, out)
    test_truth.test_stacks_pass_through_hardware_faults(launcher(old, out))
    test_async.test_samples_have_their_chain_and_their_endpoint(old, True, [], out)


@on_old_glibc
def test_attach_cycles_under_churn(old, out):
    test_harmless.test_attach_cycles_under_churn_with_everything_on(old, out)


@on_old_glibc
def test_malloc_and_its_blocks(old, out, tmp_path):
    test_native_memory.test_the_same_after_an_attach(old, out)
    test_native_memory.test_a_leak_is_the_first_finding(launcher(old, out), "library-leak", "LeakInLibrary")
    test_native_memory.test_the_account_of_resident_memory(launcher(old, out), 0)
    test_native_memory.test_malloc_is_counted_beyond_32_bits(old, out)
    test_heap_owners.test_native_memory_by_its_owners(old, captured, tmp_path)


@on_old_glibc
def test_deadlocks_and_crashes(old, tmp_path):
    # Before glibc 2.20 a wait for a mutex goes through code whose unwind tables clrscope does not follow.
    test_dump_diagnoses.test_a_deadlock(old, "monitor" if old.endswith("2.17") else "mixed")
    test_dump_capture.test_dump_on_a_crash(old, "native", "0xbeef0000", signal.SIGSEGV, tmp_path)
    test_gc_check.check_caught("stale-write", old)
