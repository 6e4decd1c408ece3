"""Shares and stacks against what the programs measure of themselves with the kernel's clocks."""
import json
import os

import pytest
from harness import environment, kinds_of, roughly, started, weight_of

CASES = ["loops", "leaf", "native", "syscalls", "deep", "sleepers"]


def assert_parts(recording, *options):
    truth = json.loads(recording.output)
    functions = recording.functions(*options)
    assert len(truth) > 1
    assert {name: functions[name]["total"] / 1e9 for name in truth} == roughly(truth)


@pytest.mark.parametrize("case", CASES)
def test_each_part_gets_its_cpu_time(shared_profile, case):
    recording = shared_profile("shares", case, 1.5)
    assert_parts(recording)
    report = recording.report()
    assert report["total"] / 1e9 == roughly(report["recording"]["kernel_cpu_seconds"])
    assert report["lost"] == 0
    assert report["truncated"] <= 1


@pytest.mark.slow
@pytest.mark.one_runtime
def test_so_it_does_on_a_busy_machine(profile):
    # Sharing a CPU, the program tends to get it at a tick and to lose it before the next.
    one_cpu = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    with started(*one_cpu, "sh", "-c", "while :; do :; done"):
        assert_parts(profile("shares", "loops", 1.5, prefix=one_cpu))


@pytest.mark.slow
@pytest.mark.parametrize("rate", [50, 1000])
@pytest.mark.one_runtime
def test_another_rate_is_kept_or_said_to_be_limited(profile, rate):
    report = profile("shares", "loops", 1.5, options=["--rate", rate]).report()
    assert report["total"] / 1e9 == roughly(report["recording"]["kernel_cpu_seconds"])
    assert report["rate"] == roughly(rate) or "rate-limited" in kinds_of(report)


@pytest.mark.also_on(8)
def test_frameless_leaf_prologue_and_epilogue_keep_their_callers(profile):
    stacks = profile("shares", "leaf", 1, options=["--rate", 5000]).stacks()
    leaf, middle = "Probe.Shares.Leaf", "Probe.Shares.Middle"
    callers = ["Probe.Shares.CallerA", "Probe.Shares.CallerB"]
    assert weight_of(stacks, leaf) == weight_of(stacks, middle, leaf) > 0
    assert weight_of(stacks, middle) == sum(weight_of(stacks, caller, middle) for caller in callers)
    for caller in callers:
        assert weight_of(stacks, caller) == weight_of(stacks, "Probe.Burn.Repeat", caller) > 0


@pytest.mark.also_on(11)
def test_native_calls_and_calls_back(profile):
    recording = profile("shares", "native", 1.5, options=["--rate", 1000])
    stacks = recording.stacks()
    spin = "unsigned long probe::mix_first<unsigned long>(unsigned long)"
    assert weight_of(stacks, "native_spin", spin) > 0.9 * weight_of(stacks, "Probe.Shares.CallsNative")
    assert (weight_of(stacks, "native_call_back", "Probe.Shares.CalledBack", "Probe.Burn.Spin")
            > 0.9 * weight_of(stacks, "Probe.Shares.CallsBack"))
    in_libc = sum(weight for frames, weight in stacks if "Probe.Shares.CallsMemset" in frames
                  and ("memset" in frames[-1] or frames[-1] == "libc.so.6!?"))
    assert in_libc > 0.9 * weight_of(stacks, "Probe.Shares.CallsMemset") > 0
    assert recording.report()["categories"]["native"] > 0.9e9


@pytest.mark.also_on(9)
def test_deep_stacks_are_whole(shared_profile):
    deep = [frames for frames, _ in shared_profile("shares", "deep", 1.5).stacks()
            if "Probe.Shares.Recurse" in frames and frames[-1] == "Probe.Burn.Spin"]
    assert deep
    for frames in deep:
        assert frames.count("Probe.Shares.Recurse") == 1000
        assert "Program.Main" in frames and frames[0] != "[truncated]"


@pytest.mark.parametrize("setting", ["DOTNET_TieredCompilation", "DOTNET_ReadyToRun", "DOTNET_TieredPGO"])
def test_every_kind_of_compiled_code(profile, setting):
    recording = profile("shares", "loops", 1, options=["--rate", 1000], env=environment(**{setting: 0}))
    report = recording.report()
    assert report["truncated"] <= report["samples"] / 500
    assert recording.seconds("Probe.Shares.LoopA") == roughly(0.5)


@pytest.mark.also_on(8)
def test_stacks_pass_through_hardware_faults(profile):
    recording = profile("faults", 1.5, options=["--rate", 1000])
    report = recording.report()
    assert report["truncated"] <= report["samples"] / 100
    assert weight_of(recording.stacks(), "Probe.Runtime.CatchFault", "Probe.Runtime.LengthOf") > 0.75e9


def test_each_state_gets_its_wall_time(profile):
    recording = profile("waits", 3, options=["--wall"])
    assert_parts(recording, "--thread", "cycler")
    report = recording.report()
    assert report["metric"] == "wall"
    main = next(thread for thread in report["threads"] if thread["tid"] == thread["pid"])
    assert main["total"] / 1e9 == roughly(report["recording"]["duration_seconds"])
    assert "clrscope-agent" not in [thread["name"] for thread in report["threads"]]


@pytest.mark.slow
def test_a_wait_for_a_cpu_is_not_booked_later_or_to_earlier_work(profile):
    recording = profile("planted", "left-behind", options=["--wall"], prefix=["taskset", "-c", "0"])
    end = recording.report()["recording"]["duration_seconds"]
    assert recording.report("--thread", "left-behind", "--from", f"{end - 0.5:.3f}s")["total"] < 0.6e9
    assert recording.seconds("Probe.Burn.Spin", "--thread", "left-behind") < 0.6


def test_wall_counts_every_sleeper_and_cpu_none(profile):
    recording = profile("shares", "sleepers", 2, options=["--cpu", "--wall"])
    wall = recording.report("--metric", "wall", "--thread", "sleeper")
    assert len(wall["threads"]) == 200
    assert wall["total"] / 1e9 / 200 >= 1.95
    assert wall["truncated"] <= wall["samples"] / 1000
    cpu = recording.report("--metric", "cpu")
    assert sum(thread["total"] for thread in cpu["threads"] if thread["name"] == "sleeper") < 0.1e9


@pytest.mark.parametrize("server", [0, 1])
def test_gc_time_is_told_apart_without_symbols(profile, server):
    recording = profile("gc", 1, env=environment(DOTNET_gcServer=server))
    assert recording.report()["categories"]["gc"] / 1e9 == pytest.approx(
        float(recording.output), rel=0.1, abs=0.15)
    assert recording.report()["categories"]["user"] / 1e9 == roughly(1)


def test_jit_time_is_told_apart(profile):
    report = profile("jit", 2).report()
    assert report["categories"]["jit"] > 0.3 * report["total"]
    assert "jit-heavy" in [finding["kind"] for finding in report["findings"]]


def test_a_healthy_program_has_no_findings(shared_profile):
    assert shared_profile("shares", "loops", 1.5).report()["findings"] == []
