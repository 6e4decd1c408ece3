"""An ASP.NET Core service under load, with dotnet-trace as an oracle for its call paths."""
import json
import subprocess

import pytest
from harness import PEER, PROBE, WEB, dotnet, ready, record, started


@pytest.mark.slow
@pytest.mark.alone
def test_stacks_are_whole_and_named(runtime, out):
    with started(dotnet(runtime), WEB) as service:
        url = service.stdout.readline().strip()
        with started("wrk", "-t1", "-c16", "-d60s", f"{url}/products/20"):
            recording = record(service.pid, out, "--rate", 2000, seconds=8)
    report = recording.report()
    assert report["samples"] > 800 and report["lost"] == 0
    assert report["truncated"] <= max(report["samples"] / 1000, 2)
    nameless = sum(item["total"] for item in report["functions"]
                   if item["name"] == "[unknown]" or item["name"].endswith(".dll!?"))
    assert nameless <= report["total"] / 1000
    assert recording.seconds("Catalog.Search") > 0


@pytest.mark.slow
@pytest.mark.needs(PEER)
def test_blocked_stacks_agree_with_dotnet_trace(newest, out, tmp_path):
    with ready(newest, PROBE, "serve") as target:
        ours = record(target.pid, out, "--wall").stacks()
        subprocess.run([PEER, "collect", "-p", str(target.pid), "--duration", "00:00:00:01", "--format", "speedscope",
                        "-o", tmp_path / "peer.nettrace"], check=True, capture_output=True, stdin=subprocess.DEVNULL)
    peer = json.loads((tmp_path / "peer.speedscope.json").read_text())
    names = [frame["name"].split("!")[-1].split("(")[0] for frame in peer["shared"]["frames"]]
    for method in ["TakesLock", "SleepsForEver", "WaitsForTask", "Accepts"]:
        opened = next([names[event["frame"]] for event in thread["events"] if event["type"] == "O"]
                      for thread in peer["profiles"]
                      if any(names[event["frame"]] == f"Probe.Waits.{method}" for event in thread["events"]))
        theirs = [name for name in opened[opened.index(f"Probe.Waits.{method}"):] if "." in name and "+" not in name]
        frames = next(frames for frames, _ in ours if f"Probe.Waits.{method}" in frames)
        assert [frame for frame in frames if frame in theirs] == theirs
