"""The log of the runtime's callbacks and of a program's own events, and JIT time."""
import json

import pytest
from harness import PROBE, Recording, clrscope, dotnet, finish, ready, recording_of, weight_of


def events(path, *options):
    return json.loads(clrscope("events", path, "--json", *options).stdout)


def details(path, name, text=""):
    return [event["detail"] for event in events(path, "--name", name, "--text", text)]


@pytest.mark.also_on(8, attach=True)
@pytest.mark.also_on(11, attach=False)
@pytest.mark.parametrize("attach", [False, True])
def test_callbacks_and_events(runtime, profile, out, attach):
    options = ["--callbacks", "--events", "Probe-Shop::4"]
    if attach:
        with ready(dotnet(runtime), PROBE, "happenings") as target:
            with recording_of(target.pid, out, *options):
                print(file=target.stdin, flush=True)
                assert target.stdout.readline() == "done\n"
            assert finish(target)[0] == 0
    else:
        profile("happenings", options=options, input="\n\n")
    assert details(out, "ExceptionThrown", "planted") == ["Probe.PlantedException"] * 7
    assert details(out, "*CatcherEnter", "Probe.") == ["Probe.Happenings.ThrowAndCatch"] * 7
    assert details(out, "ClassLoad", "Crate<Point>") == ["Probe.Crate<Point>"]
    assert details(out, "ThreadNameChanged", "announced") == ["announced"]
    assert details(out, "ModuleLoad", "Plugin.dll")[-1:] == details(out, "ModuleUnload", "Plugin.dll") != []
    assert "for GC" in details(out, "RuntimeSuspendStarted")
    assert details(out, "Probe-Shop/") == [f'item="tea\x1b[2J" count={index}' for index in range(7)]

    counts, log = events(out, "--count"), events(out)
    assert counts["Probe-Shop/Ordered"] == 7 and sum(counts.values()) == len(log)
    assert [event["seconds"] for event in log] == sorted(event["seconds"] for event in log)
    text = clrscope("events", out, "--name", "ordered").stdout
    assert text.count("tea\\x1b[2J") == 7 and "\x1b" not in text
    assert {event["thread"] for event in events(out, "--thread", "announced")} == {"announced"}

    report = Recording(out).report("--metric", "jit")
    tiers = {name: {item["tier"] for item in report["methods"] if item["name"] == name}
             for name in ("Probe.Happenings.Hot", "Probe.Happenings.Optimised", "[dynamic] Announced")}
    assert {"tier 0", "tier 1"} <= tiers["Probe.Happenings.Hot"]
    assert tiers["Probe.Happenings.Optimised"] | tiers["[dynamic] Announced"] <= {"optimised", "tier 1"}
    assert all(tiers.values())
    finished = sum(count for name, count in counts.items() if name.endswith("JITCompilationFinished"))
    assert finished - 1 <= report["samples"] <= finished and report["lost"] == 0


@pytest.mark.alone
def test_jit_time_agrees_with_samples(profile):
    recording = profile("jit", 1, options=["--callbacks", "--wall"])
    stacks = [(frames, weight) for frames, weight in recording.stacks() if "Program.Main" in frames]
    in_compiler = sum(weight for frames, weight in stacks if any(frame.startswith("[jit] ") for frame in frames))
    timed = recording.report("--metric", "jit")["total"]
    # Both are elapsed time, so they grow together when the thread has to wait for a processor.
    assert 0 < 0.85 * in_compiler < timed < 1.3 * weight_of(stacks, "Program.Main")


def test_events_of_the_runtime_come_once_beside_other_features(profile):
    recording = profile("collections", options=["--gc", "--alloc", "--events", "microsoft-windows-dotnetruntime"])
    counts = events(recording.path, "--count")
    assert counts["Microsoft-Windows-DotNETRuntime/GC/Start"] == counts["GC/Collection"] == json.loads(
        recording.output)["counts"][0]


def test_two_recordings_share_events(newest, out):
    other = out.with_suffix(".2")
    with ready(newest, PROBE, "happenings") as target:
        with recording_of(target.pid, out, "--events", "Probe-Shop", "--gc"):
            refused = clrscope("record", target.pid, "--events", "Microsoft-Windows-DotNETRuntime", "-o", other,
                               status=1)
            assert "another recording" in refused.stderr
            with recording_of(target.pid, other, "--events", "Probe-Shop", "--gc"):
                print(file=target.stdin, flush=True)
                assert target.stdout.readline() == "done\n"
    assert events(out, "--count") == events(other, "--count")
    assert events(out, "--count")["Probe-Shop/Browsed"] == 7


@pytest.mark.parametrize("provider, message", [
    ("Shop:zz", "NAME[:KEYWORDS[:LEVEL[:ARGUMENTS]]]"),
    ("Shop:1:9", "level from 1 to 5"), (":1", "ASCII name"),
    ("Microsoft-Windows-DotNETRuntime:ffffffff", "walk its heap"), ("Microsoft-DotNETCore-SampleProfiler", "--cpu")])
def test_providers_that_are_refused(provider, message):
    assert message in clrscope("run", "--events", provider, "--", "true", status=2).stderr


def test_a_recording_without_events(sample):
    done = clrscope("events", sample.path, "--count", "--json")
    assert json.loads(done.stdout) == {} and "--callbacks" in done.stderr
