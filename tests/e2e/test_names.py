"""Names, inlined frames and source lines."""
import pytest
from harness import PROBE, ROOT, clrscope, dotnet, ready, record, roughly, weight_of

HOSTILE = "</script><img src=x onerror=document.title='run'>;\x1b[31m\nñ"
SOURCE = ROOT / "tests/programs/Probe/Inlining.cs"


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
                if line.endswith(f"// {comment}"))


def lines_of(recording, function):
    detail = recording.report("--function", function)["function"]
    return {line["line"]: line["total"] / detail["total"] for line in detail["lines"]}


@pytest.mark.also_on(8, 11)
def test_names_are_spelt_as_in_csharp(profile):
    report = profile("names", options=["--rate", 1000]).report()
    totals = {item["name"]: item["total"] for item in report["functions"]}
    for name in ["Program.Main",
                 "Probe.Names.Box<int>.Box",
                 "Probe.Names.Box<int>.Size.get",
                 "Probe.Names.Box<int>.operator +",
                 "Probe.Names.Box<int>.System.IDisposable.Dispose",
                 "Probe.Names.Box<int>.Inner<double>.Method<TArg>",
                 "Probe.Names.Box<T>.Inner<TItem>.Method<DateTime>",
                 "Probe.Names.Fetch",
                 "Probe.Names.Items",
                 "Probe.Names.Run.lambda#0",
                 "Probe.Names.Run.Local",
                 "[dynamic] Generated",
                 f"[dynamic] {HOSTILE}",
                 "Proxies.Outer.Inner.Invoke"]:
        assert totals.get(name, 0) > 0.06e9, name
    threads = {thread["name"] for thread in report["threads"]}
    assert {"a thread with a long name", HOSTILE, "native-worker"} <= threads


@pytest.mark.also_on(9)
def test_unloaded_code_keeps_its_name(shared_profile):
    recording = shared_profile("unloading", options=["--rate", 1000])
    assert recording.output.split() == ["unloaded", "unloaded"]
    functions = recording.functions()
    mix = "unsigned long probe::mix_{}<unsigned long>(unsigned long)"
    for name, seconds in [("[dynamic] One", 0.2), ("[dynamic] Two", 0.2), ("[dynamic] Three", 0.2),
                          ("Plugin.Work.Run", 0.4)]:
        assert functions[name]["total"] / 1e9 == roughly(seconds), name
    # Samples from the moment when two libraries swap places are given to neither.
    for name, seconds in [(mix.format("first"), 0.4), (mix.format("other"), 0.2)]:
        assert seconds - 0.11 < functions[name]["total"] / 1e9 < seconds + 0.015, name


def test_lines_come_from_an_embedded_pdb(shared_profile):
    detail = shared_profile("unloading", options=["--rate", 1000]).report("--function", "Plugin.Work.Run")["function"]
    assert {line["file"].rsplit("/", 1)[-1] for line in detail["lines"]} == {"Work.cs"}


@pytest.mark.also_on(8, 11)
def test_inlined_methods_are_frames_after_a_launch(shared_profile):
    recording = shared_profile("inlining", 2, options=["--rate", 2000])
    stacks = recording.stacks()
    host = weight_of(stacks, "Probe.Inlining.Host")
    nested = ["Probe.Inlining.Host", "Probe.Inlining.Outer_[i]", "Probe.Inlining.Inner_[i]"]
    assert sum(weight for frames, weight in stacks if frames[-3:] == nested) / host == pytest.approx(0.75, abs=0.08)
    assert weight_of(stacks, "Probe.Inlining.Host", "Probe.Inlining.Plain") / host == pytest.approx(0.25, abs=0.08)
    assert lines_of(recording, "Probe.Inlining.Host")[line_of("calls outer")] == pytest.approx(0.75, abs=0.08)

    assert {"name": "Probe.Inlining.Expression", "certain": True} in (
        recording.functions()["Probe.Inlining.Folded"]["inlined_here"])
    text = clrscope("report", recording.path, "--function", "Inlining.Expression").stdout
    assert "does not make it free" in text and "Probe.Inlining.Folded" in text


@pytest.mark.also_on(8, 9, 11)
def test_a_real_call_goes_under_the_inlinee_that_makes_it(shared_profile):
    stacks = shared_profile("inlining", 2, options=["--rate", 2000]).stacks()
    spin = weight_of(stacks, "Probe.Inlining.Forwards")
    assert weight_of(stacks, "Probe.Inlining.Forwards", "Probe.Inlining.Forwarder", "Probe.Burn.Spin") > 0.9 * spin > 0


@pytest.mark.also_on(8)
def test_inlined_methods_are_listed_after_an_attach(runtime, out):
    with ready(dotnet(runtime), PROBE, "inlining", 60) as target:
        recording = record(target.pid, out, "--rate", 2000, seconds=1.5)
    functions = recording.functions()

    def listed(name):
        return {item["name"].rsplit(".", 1)[-1] for item in functions[name]["inlined_here"]}
    assert listed("Probe.Inlining.Host") >= {"Outer", "Plain"}
    assert "Expression" in listed("Probe.Inlining.Folded")
    assert "Spin" not in listed("Probe.Inlining.Host") | listed("Probe.Inlining.TwoLines")
    lines = lines_of(recording, "Probe.Inlining.TwoLines")
    assert lines[line_of("three quarters")] > lines[line_of("one quarter")] > 0


def test_annotated_source(shared_profile):
    recording = shared_profile("inlining", 2, options=["--rate", 2000])
    assert lines_of(recording, "TwoLines")[line_of("one quarter")] == pytest.approx(0.25, abs=0.08)
    text = clrscope("report", recording.path, "--function", "TwoLines").stdout
    annotated = next(line for line in text.splitlines() if line.endswith("// three quarters"))
    assert f"%{line_of('three quarters'):>7}  " in annotated
