"""Whose code it is, and the report that leads with the user's own."""
import re
import shlex

import pytest
from harness import ORACLE, PEER, PROBE, Recording, clrscope, output_of, weight_of


@pytest.mark.needs(PEER)
def test_a_package_is_not_the_user_s_code(newest, out, tmp_path):
    trace = tmp_path / "probe.nettrace"
    output_of(PEER, "collect", "-o", trace, "--", newest, PROBE, "gc", 0.3)
    clrscope("run", "-o", out, "--rate", 2000, "--", newest, ORACLE, trace)
    recording = Recording(out)
    report, modules = recording.report(), {name: each["module"] for name, each in recording.functions().items()}
    assert report["categories"]["packages"] > report["categories"]["user"]
    assert {modules[each["name"]] for each in report["mine"]} == {"Oracle.dll"}

    mine = recording.report("--mine")
    assert mine["total"] == report["total"] and not {"categories", "code_tiers"} & set(mine)
    assert sum(report["purposes"].values()) == report["categories"]["runtime"] > 0
    own = {each["name"]: each["self"] for each in mine["functions"] if each["self"] and each["module"]}
    assert own == {each["name"]: each["total"] for each in report["mine"]}
    others = {frame for frames, _ in recording.stacks("--mine") for frame in frames
              if not modules.get(frame.removesuffix("_[i]")) == "Oracle.dll"}
    assert {"[not my code]"} <= others <= {"[not my code]", "[truncated]", "[clrscope]"}


def test_a_report_fits_a_screen_and_ends_with_the_next_command(shared_profile):
    recording = shared_profile("purposes", "overloads", 1)
    lines = clrscope("report", recording.path).stdout.splitlines()
    first = lines[next(at for at, line in enumerate(lines) if "Your code" in line) + 1]
    assert len(lines) < 40 and "Probe.Burn.Spin" in first and any("Burn.cs:" in line for line in lines)
    full, function = (clrscope(*shlex.split(line)[1:]).stdout for line in lines[-2:])
    assert "Hot path" in full and "Callers" in function and "Probe.Burn.Spin" in function


def test_a_name_that_fits_no_overload_gets_those_that_were_sampled(shared_profile):
    path = shared_profile("purposes", "overloads", 1).path
    assert "Probe.Overloads.Add(int)" in clrscope("report", path, "--function", "Overloads.Add(bool)", status=1).stderr
    assert "overloads are taken together" in clrscope("report", path, "--function", "Overloads.Add").stdout
    assert "Probe.Overloads.Add(int)" in clrscope("report", path, "--function", "…loads.Add(int)").stdout


def test_json_has_a_function_and_a_collection_together(profile):
    recording = profile("gc", 0.3, options=["--gc"])
    report = recording.report()
    number, name = report["collections"][0]["number"], report["sites"][0]["function"]
    both = recording.report("--collection", number, "--function", name)
    assert (both["collection"]["number"], both["function"]["name"]) == (number, name)


def test_the_next_command_keeps_the_filters(shared_profile):
    recording = shared_profile("purposes", "overloads", 1)
    filters = ["--from", "0.5s", "--thread", "*", "--mine"]
    first = clrscope("report", recording.path, "--top", 3, *filters).stdout.splitlines()
    words = shlex.split(first[-2])[1:]
    assert sorted(words) == sorted(["report", str(recording.path), "--full", *filters])
    assert clrscope(*words).stdout.splitlines()[0] == first[0]


@pytest.mark.also_on(8)
def test_the_events_that_clrscope_asks_for_are_its_own_work(planted):
    recording, _ = planted("yields", "--cpu", "--awaits", "--alloc", "--rate", 2000)
    report = recording.report()
    assert report["categories"]["clrscope"] > report["total"] / 10
    assert report["categories"]["clrscope"] == recording.report("--physical")["categories"]["clrscope"]
    assert sum(each["total"] for each in report["mine"]) <= report["total"] - report["categories"]["clrscope"]
    counters = report["recording"]
    cost = (report["categories"]["clrscope"] / 1e9 + counters["agent_cpu_seconds"]) / counters["kernel_cpu_seconds"]
    said = re.search(r"recording took at least ([\d.]+)%", " ".join(clrscope("report", recording.path).stdout.split()))
    assert float(said[1]) == pytest.approx(100 * cost, abs=0.1)
    for metric in ("cpu", "alloc"):
        stacks = recording.stacks("--metric", metric, "--physical")
        # An inlined event that calls something else than the event source stays a frame.
        assert weight_of(stacks, "[clrscope]") > 0 and not [
            frame for frames, _ in stacks for frame in frames
            if re.match(r"System\S*(TplEventSource\.Trace\w+|\.CreateManifest\S*)$", frame)]


def test_a_program_that_only_starts(profile):
    recording = profile("purposes", "reflection", 0, options=["--rate", 10_000])
    report = recording.report()
    assert report["total"] / 3 < sum(report["start_up"].values()) <= report["total"]
    assert all(report["start_up"][part] > 0 for part in ("jit", "types", "runtime"))
    assert "Start-up and warm-up" in clrscope("report", recording.path).stdout
