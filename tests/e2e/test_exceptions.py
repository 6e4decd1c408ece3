"""Exceptions of known number, type, message, thrower and catcher."""
import collections
import os
import subprocess

import pytest
from harness import PROBE, Recording, clrscope, dotnet, weight_of


@pytest.mark.also_on(8, planted="record")
@pytest.mark.also_on(9, 11, planted="run")
def test_every_throw_with_its_catcher(planted):
    recording, _ = planted("exceptions", "--exceptions")
    report = recording.report()
    found = collections.Counter()
    for site in report["sites"]:
        for catcher in site["catchers"]:
            found[site["what"], site["function"].split(".")[-1], catcher["function"].split(".")[-1]] += catcher["count"]
    assert found == {("System.InvalidOperationException", "Throws", "Catches"): 7,
                     ("System.FormatException", "Parses", "Catches"): 5,
                     ("System.NullReferenceException", "LengthOf", "CatchFault"): 6,
                     ("Probe.PlantedException", "Rethrows", "Rethrows"): 3,
                     ("Probe.PlantedException", "Rethrows", "Catches"): 3,
                     ("System.TimeoutException", "Filters", "Catches"): 2,
                     ("System.NotSupportedException", "FailsLater", "FailsLater"): 6,
                     ("System.NotSupportedException", "Awaits", "Awaits"): 6}
    assert (report["unit"], report["total"], report["lost"], report["truncated"]) == ("count", 38, 0, 0)
    assert report["sites"][0]["messages"] == [{"text": "password=hunter2 \x1b[2J é", "count": 7}]
    assert weight_of(recording.stacks(), "Probe.Thrown.Throws", "[type] System.InvalidOperationException") == 7
    text = clrscope("report", recording.path).stdout
    assert '"unit":"count"' in clrscope("export", recording.path, "--format", "html").stdout
    assert "hunter2" in text and "\x1b" not in text


def test_messages_can_be_left_out(planted):
    recording, _ = planted("exceptions", "--exceptions", "--no-messages")
    report = recording.report()
    assert sum(site["total"] for site in report["sites"]) == report["total"] == 38
    assert not any(site["messages"] for site in report["sites"])


def test_a_storm_has_true_totals(planted):
    recording, truth = planted("storm", "--all")
    assert recording.report()["findings"][0]["kind"] == "exception-storm"
    report = recording.report("--metric", "exceptions")
    found = collections.Counter()
    for site in report["sites"]:
        assert site["catchers"] == [{"function": "Probe.Thrown.Catches", "count": site["total"]}]
        found[site["what"]] += site["total"]
    count = truth["count"]
    assert found == {"System.InvalidOperationException": count * 3 / 4, "System.FormatException": count / 4}
    # While the agent or clrscope is short of CPU, exceptions are counted without their stacks.
    placed = sum(site["total"] for site in report["sites"] if site["function"].startswith("Probe.Thrown."))
    assert placed + report["truncated"] == count and placed > count / 2
    assert report["lost"] == 0 and os.path.getsize(recording.path) < 2e6


def test_an_unhandled_exception_has_no_catcher(runtime, out):
    plain = subprocess.run([dotnet(runtime), PROBE, "crash"], capture_output=True)
    clrscope("run", "-o", out, "--exceptions", "--", dotnet(runtime), PROBE, "crash", status=128 - plain.returncode)
    (site,) = Recording(out).report()["sites"]
    assert site["messages"] == [{"text": "planted", "count": 1}]
    assert site["catchers"] == [{"function": None, "count": 1}]
