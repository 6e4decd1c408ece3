"""Exact counts of methods of every shape."""
import json
import subprocess

import pytest
from harness import (MAIN_PROFILER, PROBE, Recording, ask, assert_sees_busy_thread, clrscope, dotnet, environment,
                     finish, kinds_of, ready, record, recording_of, roughly, started, weight_of)
from service import endpoints_of, recorded, running
from shop import load_command

# In one round of the program's work.
ROUND = {"Fibonacci": 21891, "IsEven": 500, "IsOdd": 500, "Generic<T>": 3, "Pair.Pair": 2, "Pair.Doubled": 1,
         "Pair.First.get": 1, "Box<T>.Box": 2, "Box<T>.Take": 2, "Cell": 2, "Synchronised": 1, "Guarded": 4, "Fails": 4,
         "Later": 1, "Later.MoveNext": 2, "Inlined": 100_000, "Step.Step": 1, "Step.operator +": 1,
         "Step.operator explicit": 1, "Step.System.IEquatable<Probe.Counted.Step>.Equals": 1,
         "Step.Probe.Counted.IStep.Run<T>": 1, "Step.Probe.Counted.IStep.Run<T>.MoveNext": 1}
ENQUEUE = "System.Collections.Generic.PriorityQueue<TElement, TPriority>.Enqueue"


def methods_of(report):
    return {item["name"].removeprefix("Probe.Counted."): item for item in report["methods"]}


def time_in_hooks(recording):
    return sum(item["self"] for name, item in recording.functions().items() if "hooks::" in name)


@pytest.mark.also_on(8, planted="record")
@pytest.mark.also_on(11, planted="run")
def test_counts_and_times(planted):
    recording, truth = planted("calls", "--calls", "Counted.*", "--calls", "Tail.Down", "--calls", ENQUEUE)
    assert (truth["right"], truth["tail"], truth["framework"]) == (3, 7, 1234)
    callers = methods_of(recording.report("--thread", "caller"))
    # The second step of the async method runs on the pool.
    assert {name: item["calls"] for name, item in callers.items()} == {
        name: 3 * count for name, count in {**ROUND, "Later.MoveNext": 1}.items()}
    report = recording.report()
    methods = methods_of(report)
    assert methods["Tail.Down"]["calls"] == 1_000_001
    if planted.attaches:
        assert (methods[ENQUEUE]["calls"], methods["Later.MoveNext"]["calls"]) == (1234, 6)
    assert (report["unit"], report["lost"], kinds_of(report)) == ("count", 0, [])
    assert all(item["untimed"] == 0 and sum(row["calls"] for row in item["histogram"]) == item["calls"]
               for item in methods.values())

    outer, slow = methods["Outer"], methods["Slow"]
    assert outer["total_seconds"] == roughly(truth["Outer"])
    assert outer["self_seconds"] + slow["total_seconds"] == pytest.approx(outer["total_seconds"], rel=1e-6)
    assert slow["p50_seconds"] == roughly(0.02)
    # Recursion adds nothing to the total.
    assert methods["Fibonacci"]["total_seconds"] == pytest.approx(methods["Fibonacci"]["self_seconds"], rel=1e-6)
    assert weight_of(recording.stacks(), "Probe.Counted.Outer", "Probe.Counted.Slow") == 10
    assert weight_of(recording.stacks("--thread", "caller"), "Probe.Counted.Guarded", *["Probe.Counted.Fails"] * 4) == 3
    assert report["hooks"]["cost_seconds"] > 0


@pytest.mark.one_runtime
def test_operators_and_explicit_implementations_match_by_the_names_in_reports(profile):
    names = [name for name in ROUND if name.startswith("Step.") and not name.endswith("MoveNext")]
    report = profile("planted", "calls", options=[f"--calls={name}" for name in names]).report()
    assert {name: item["calls"] for name, item in methods_of(report).items()} == {
        name: 4 for name in ROUND if name.startswith("Step.")}


@pytest.mark.alone
def test_calls_and_requests_are_of_the_same_period(runtime, out):
    """Constant compilation holds the hooks up as they go in and out."""
    with running(runtime, out, "--steps=1", "--compile=true") as service:
        service.get("/plain")
        with started(*load_command(service.url, out.parent, ["/plain"], 60, 2), stdout=subprocess.DEVNULL):
            recording = record(service.process.pid, out, "--calls", "Burn.Plain", "--requests", seconds=2)
    requests = endpoints_of(recording.report())["GET /plain"]["requests"]
    assert recording.report("--metric", "calls")["total"] == pytest.approx(requests, rel=0.02)


@pytest.mark.one_runtime
def test_a_handler_that_generated_code_has_inlined_is_counted_or_named(runtime, out):
    with recorded(runtime, out, ["--calls", "Chains.ByTask"], attaches=True, warm=["/task"]) as service:
        service.get("/task")
    report = service.recording.report()
    named = [item for item in report["findings"] if item["kind"] == "generated-callers"]
    counted = [item["calls"] for item in report["methods"] if item["name"] == "Shop.Chains.ByTask"]
    assert counted == [1] or "Shop.Chains.ByTask" in named[0]["message"]


@pytest.mark.also_on(9)
def test_hooks_are_taken_out_and_put_in_again(runtime, out):
    with ready(dotnet(runtime), PROBE, "hookloop", 3_000_000) as target:
        for _ in range(2):
            with recording_of(target.pid, out, "--calls", "Counted.Inlined", "--cpu"):
                assert "only one" in clrscope("record", target.pid, "-o", out.with_suffix(".2"), "--calls", "x",
                                              status=1).stderr
                ask(target)
            assert Recording(out).report("--metric", "calls")["total"] == 3_000_000
            assert time_in_hooks(Recording(out)) > 0
        with recording_of(target.pid, out, "--cpu"):
            for _ in range(100):
                ask(target)
        assert finish(target)[0] == 0
    assert Recording(out).seconds("Probe.Hooked.Loop") > 0 and time_in_hooks(Recording(out)) == 0


@pytest.mark.also_on(8)
def test_hooked_methods_keep_their_lines(profile):
    def lines(*options):
        recording = profile("planted", "exceptions", options=["--exceptions", *options])
        return sorted((site["function"], site["line"], site["total"]) for site in recording.report()["sites"])
    assert lines("--calls", "Probe.*") == lines() != []


@pytest.mark.also_on(11, planted="record")
def test_the_class_library_can_be_hooked(planted):
    patterns = ["Collections.Generic.[DL]*", "Linq.Enumerable.Sum*", "Threading.Monitor.*", "String.*"]
    recording, truth = planted("calls", *(f"--calls=System.{pattern}" for pattern in patterns))
    assert (truth["right"], truth["tail"]) == (3, 7)
    report = recording.report()
    assert report["hooks"]["methods"] > 500 and report["hooks"]["unhooked"]["failed"] == 0
    assert report["total"] > 50 and "unhooked-methods" in kinds_of(report)


def test_another_profiler_in_the_main_slot(runtime, out):
    variables = environment(**MAIN_PROFILER)
    done = clrscope("run", "-o", out, "--calls", "Counted.*", "--", dotnet(runtime), PROBE, "echo", 0, input="typed",
                    env=variables, status=125)
    assert "another profiler" in done.stderr
    with ready(dotnet(runtime), PROBE, "serve", env=variables, stderr=subprocess.DEVNULL) as target:
        assert "another profiler" in clrscope("record", target.pid, "-o", out, "--calls", "Counted.*", status=1).stderr
        assert_sees_busy_thread(record(target.pid, out, "--all"))
        assert finish(target) == (0, "done\n")


@pytest.mark.one_runtime
def test_patterns_that_match_nothing_or_too_much(runtime, out):
    with ready(dotnet(runtime), PROBE, "serve") as target:
        assert kinds_of(record(target.pid, out, "--calls", "No.Such", seconds=0.2).report()) == ["no-hooked-method"]
        assert "Narrow the pattern" in clrscope("record", target.pid, "-o", out, "--calls", "*", status=1).stderr
        assert finish(target) == (0, "done\n")


@pytest.mark.root
@pytest.mark.alone
def test_as_an_ordinary_user(public):
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    out = public / "calls.clrscope"
    options = {"prefix": nobody, "executable": public / "clrscope"}
    with ready(*nobody, public / "runtime/dotnet", public / "probe/Probe.dll", "vitals") as target:
        recording = record(target.pid, out, "--all", "--calls", "Vitals.Step", "--stalls", "steady", **options)
        view = json.loads(clrscope("top", target.pid, "--json", "-d", "2s", **options).stdout.splitlines()[0])
    assert recording.report("--metric", "calls")["total"] == roughly(20)
    assert recording.report("--metric", "exceptions")["total"] == roughly(100)
    assert view["exceptions"] > 0 and view["thread_pool"]["threads"] > 0
