"""The output of perf script, Chrome's trace format and pprof's text formats, each as its own tool writes it."""
import json
import re
import subprocess

import pytest
from harness import PEER, PROBE, Recording, clrscope, environment, lacking, output_of, weight_of

GO_PROGRAM = """package main
import ("os"; "runtime"; "runtime/pprof"; "sync"; "time")
var kept [][]byte
func main() {
    runtime.MemProfileRate = 4096
    runtime.SetMutexProfileFraction(2)
    for i := 0; i < 5000; i++ { kept = append(kept, make([]byte, 100+i%900)) }
    var gate sync.Mutex
    for i := 0; i < 40; i++ {
        gate.Lock()
        go func() { time.Sleep(time.Millisecond); gate.Unlock() }()
        gate.Lock()
        gate.Unlock()
    }
    runtime.GC()
    for _, name := range []string{"heap", "mutex", "goroutine"} {
        file, _ := os.Create(os.Args[1] + "/" + name)
        pprof.Lookup(name).WriteTo(file, 1)
    }
}
"""


@pytest.mark.slow
@pytest.mark.root
@pytest.mark.parametrize("options, fields", [(["-g"], []), ([], ["--header", "-F", "+pid"])])
def test_perf_script(newest, tmp_path, options, fields):
    if subprocess.run(["perf", "stat", "-e", "cpu-clock", "true"], capture_output=True).returncode != 0:
        lacking("perf events are not allowed here")
    data, text = tmp_path / "perf.data", tmp_path / "perf.txt"
    output_of("perf", "record", "-e", "cpu-clock", "-F", 500, *options, "-o", data, "--", newest, PROBE, "purposes",
              "overloads", 0.5, env=environment(DOTNET_PerfMapEnabled=3, DOTNET_EnableWriteXorExecute=0))
    text.write_text(output_of("perf", "script", "-i", data, *fields))
    periods = [int(line) for line in output_of("perf", "script", "-i", data, "-F", "period").split()]
    report = Recording(text).report()
    assert (report["metric"], report["total"], report["samples"]) == ("cpu", sum(periods), len(periods))
    assert (report["functions"][0]["name"], report["functions"][0]["module"]) == ("Probe.Burn.Spin", "Probe.dll")
    if options:
        assert weight_of(Recording(text).stacks(), "Probe.Purposes.Measured") > report["total"] / 2


@pytest.mark.needs(PEER)
def test_dotnet_trace_s_chromium_file_equals_its_speedscope_file(newest, tmp_path):
    trace = tmp_path / "probe.nettrace"
    output_of(PEER, "collect", "-o", trace, "--", newest, PROBE, "purposes", "overloads", 0.3)
    functions = []
    for form in ("Chromium", "Speedscope"):
        output_of(PEER, "convert", trace, "--format", form)
        found = Recording(tmp_path / f"probe.{form.lower()}.json").functions("--metric", "wall")
        functions.append({name: each["total"] for name, each in found.items() if name.startswith("Probe.")})
    assert functions[0].keys() == functions[1].keys() >= {"Probe.Overloads.Add"}
    assert functions[0] == pytest.approx(functions[1], abs=1e5)


def test_chrome_s_slices_nest_in_any_order_and_need_no_closing_bracket(tmp_path):
    def event(phase, name, time, **more):
        return json.dumps({"ph": phase, "name": name, "ts": time, "pid": 1, "tid": "main", **more})
    events = [event("X", "inner", 20, dur=30), event("B", "outer", 10), event("i", "mark", 15), event("E", "", 100),
              event("X", "late", 90, dur=50), event("E", "before the trace", 5), event("B", "open", 150),
              event("X", "last", 160, dur=40)]
    (tmp_path / "trace").write_text("[" + ",\n".join(events) + ",\n")
    assert sorted(Recording(tmp_path / "trace").stacks()) == [
        (["open"], 10_000), (["open", "last"], 40_000), (["outer"], 50_000), (["outer", "inner"], 30_000),
        (["outer", "late"], 10_000)]
    (tmp_path / "cut").write_text('{"traceEvents": [' + events[0])
    assert "cut off" in clrscope("report", tmp_path / "cut", status=1).stderr


def test_pprof_s_text_formats_have_the_totals_that_pprof_gives(tmp_path):
    (tmp_path / "main.go").write_text(GO_PROGRAM)
    output_of("go", "run", tmp_path / "main.go", tmp_path)
    for name, metric, index, unit in [("heap", "live", "inuse_space", "B"), ("heap", "alloc", "alloc_space", "B"),
                                      ("mutex", "locks", "delay", "ns"), ("goroutine", "samples", "goroutine", "")]:
        theirs = output_of("go", "tool", "pprof", "-top", "-symbolize=none", f"-sample_index={index}",
                           f"-unit={unit or 'minimum'}", tmp_path / name)
        total = float(re.search(r"of ([\d.]+)\w* total", theirs)[1])
        assert Recording(tmp_path / name).report("--metric", metric)["total"] == pytest.approx(total, rel=1e-6)
    assert Recording(tmp_path / "heap").report()["functions"][0]["name"] == "main.main"
    (tmp_path / "bad").write_text("heap profile: 1: 2 [3: 4] @ heap/2\n1: 2 [3] @ 0x10\n")
    assert "line 2 has 3 values" in clrscope("report", tmp_path / "bad", status=1).stderr
