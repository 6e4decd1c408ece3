"""Collections, against what the runtime's own API says of them."""
import json

import pytest
from harness import (COLLECTORS, PEER, PROBE, Recording, ask, clrscope, collections_in, dotnet, environment, kinds_of,
                     ready, recording_of, weight_of)

GENERATIONS = ["gen0", "gen1", "gen2", "large", "pinned"]


# The runtime starts its clock before it tells the agent, and a thread can lose its processor in between.
@pytest.mark.alone
@pytest.mark.also_on(8, collector="workstation")
@pytest.mark.also_on(9, collector="segments")
@pytest.mark.also_on(11, collector="server")
@pytest.mark.parametrize("collector", COLLECTORS)
def test_collections_match_the_runtimes_account(profile, collector):
    variables = COLLECTORS[collector]
    recording = profile("collections", options=["--gc", "--live"], env=environment(**variables))
    truth, report = json.loads(recording.output), recording.report("--metric", "gc")
    collections = report["collections"]
    assert [item["number"] for item in collections] == list(range(1, truth["counts"][0] + 1))
    assert [sum(item["generation"] >= number for item in collections) for number in range(3)] == truth["counts"]
    # Ours begin when the suspension is asked for, and end when the last thread has been let go.
    assert 0.95 * truth["pause"] < report["total"] / 1e9 < report["recording"]["duration_seconds"]
    assert report["total"] / 1e9 == pytest.approx(report["pauses"]["total_seconds"])

    # The server collector may announce a background collection and then block, and its API keeps the announcement.
    announced = collections[truth["background"] - 1]
    assert announced["kind"] == "background" or (
        "DOTNET_gcServer" in variables and announced["pause_seconds"] >= announced["duration_seconds"])
    background = [item for item in collections[:truth["background"]] if item["kind"] == "background"][-1]
    assert background["pause_seconds"] < background["duration_seconds"]
    assert 1e6 < background["promoted"] <= background["before"] and background["after"] > 30e6
    assert background["includes_free"] == ("DOTNET_gcServer" in variables)

    last = recording.report("--collection", truth["number"])["collection"]
    assert (last["kind"], last["reason"], last["compacted"]) == ("blocking", "induced, compacting", True)
    assert last["site"]["function"] == "Probe.Collections.Induce" and "Program.Main" in last["stack"]
    for field in ("before", "after"):
        assert [last["generations"][name][field] for name in GENERATIONS] == truth[field]
    assert last["promoted"] == pytest.approx(truth["promoted"], rel=0.01)
    assert last["pinned_objects"] == truth["pinned_objects"] >= 500
    # A collection can come while they are being pinned.
    assert 500_000 <= last["generations"]["gen0"]["pinned"] + last["generations"]["gen1"]["pinned"] < 550_000
    used = {name: sum(region["used"] for region in last["regions"] if region["generation"] == name)
            for name in [*GENERATIONS, "frozen"]}
    assert used["frozen"] > 0 and used["large"] >= 5e6 and used["pinned"] >= 3e6
    assert used["gen2"] == pytest.approx(last["generations"]["gen2"]["after"] + last["generations"]["gen2"]["free"],
                                         rel=0.01)

    settings = {item["name"]: item["value"] for item in report["settings"]}
    assert settings["Mode"] == ("server" if "DOTNET_gcServer" in variables else "workstation")
    assert (settings["Latency mode"], settings["Large objects from"]) == ("Interactive", "85,000 bytes")
    assert all(settings[name] == str(value) for name, value in variables.items())
    (induced,) = [item["message"] for item in report["findings"] if item["kind"] == "induced-collections"]
    assert "Probe.Collections.InBackground (Collections.cs:" in induced
    assert weight_of(recording.stacks("--metric", "gc"), "Probe.Collections.Induce") / 1e9 == pytest.approx(
        last["pause_seconds"])


@pytest.mark.needs(PEER)
@pytest.mark.parametrize("server_gc", [0, 1])
def test_collections_match_those_of_dotnet_trace(runtime, out, server_gc):
    trace = out.with_suffix(".nettrace")
    clrscope("run", "--gc", "-o", out, "--", PEER, "collect", "--profile", "gc-collect", "-o", trace, "--",
             dotnet(runtime), PROBE, "collections", env=environment(DOTNET_gcServer=server_gc))
    theirs = collections_in(trace, dotnet(runtime))
    ours = Recording(out).report("--process", "Probe")["collections"]
    assert [(item["number"], item["generation"], item["pinned_objects"]) for item in ours] == [
        (item["number"], item["generation"], item["pinned_objects"]) for item in theirs] != []
    for own, other in zip(ours, theirs):
        if other["kind"] == "ForegroundGC" or own is ours[-1]:
            assert own["pause_seconds"] > 0.95 * other["pause"] - 0.005


@pytest.mark.also_on(8)
def test_background_collections_stay_on_after_an_attach(runtime, out):
    with ready(dotnet(runtime), PROBE, "retention", "mid-life", 0) as target:
        with recording_of(target.pid, out, "--live", "--gc", "--callbacks"):
            ask(target)
    report = Recording(out).report("--metric", "gc")
    numbers = [item["number"] for item in report["collections"]]
    assert len(numbers) >= numbers[-1] - numbers[0] > 2
    assert "background" in {item["kind"] for item in report["collections"]}
    assert "induced-collections" not in kinds_of(report)


def test_settings_and_a_missing_collection(newest, out, tmp_path):
    settings = json.loads(PROBE.with_suffix(".runtimeconfig.json").read_text())
    settings["runtimeOptions"]["configProperties"].update({"System.GC.Concurrent": False,
                                                           "System.GC.LOHThreshold": 120_000})
    (tmp_path / "own.json").write_text("\ufeff" + json.dumps(settings))
    clrscope("run", "--gc", "-o", out, "--", newest, "exec", "--runtimeconfig", "own.json", PROBE, "generations",
             cwd=tmp_path)
    text = " ".join(clrscope("report", out).stdout.split())
    assert "System.GC.Concurrent false (own.json)" in text and "Batch: no background GCs" in text
    assert "Large objects from 120,000 bytes (observed)" in text
    assert "Regions afterwards" in clrscope("report", out, "--collection", 1).stdout
    assert "has those from 1 to" in clrscope("report", out, "--collection", 999, status=1).stderr
