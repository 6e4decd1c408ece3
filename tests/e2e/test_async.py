"""`--async` and `--awaits`: the methods that await a sample, and the time that they wait."""
import collections
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import RUNTIMES
from dumps import Dump
from filtered import FILTERED
from harness import (AWAITING, CLRSCOPE, IDLE_AGENT, MAIN_PROFILER, PROBE, ROOT, SOAK_SECONDS, SUSPENDING, Recording,
                     children_of, clrscope, dotnet, environment, kinds_of, leftovers, major, ready, record,
                     recording_of, roughly, started)
from heaps import Heap
from servers import postgres
from service import recorded, running
from shop import PATHS, TRUTH, load_command, verdicts

THAT_SUSPEND = [version for version in RUNTIMES if major(version) >= 11]
ALL_THREE = ["--cpu", "--async", "--requests", "--awaits"]
MAIN = ["[blocking wait]", "Main"]
CHAINS = {
    "Plain": [*MAIN, "Plain", "Work"],
    "Shared": ["[several awaiters]", "Work"],
    "Forgotten": ["[not awaited]", "Completer", "Work"],
    "Woken": [*MAIN, "Bridged"],
    "Before": [*MAIN, "Continued", "Work"],
    "After": [*MAIN, "Continued", "Continued.lambda#0"],
    "Raced": [*MAIN, "Raced", "Work"],
    "Deepest": [*MAIN, *["Recursive"] * 4],
    "Halfway": [*MAIN, *["Recursive"] * 2],
    "Posted": [*MAIN, "OnContext", "Posted", "Work"],
    "Inlined": [*MAIN, "Inlined"],
    "Item": [*MAIN, "Looped", "Looped.lambda#0", "Work"],
    "FirstItem": [*MAIN, "Looped", "Looped.lambda#1"],
    "Plugged": [*MAIN, "Unloadable", "[unloadable code]", "Work"],
}


def line_of(program, file, comment):
    lines = (ROOT / "tests/programs" / program / file).read_text().splitlines()
    return 1 + next(index for index, line in enumerate(lines) if comment in line)


def check_verdicts(stacks):
    """None is ever wrong. How many are marked as unknown depends on the CPU that the agent gets."""
    found = verdicts(stacks)
    assert set(found) == set(TRUTH)
    total = sum(each["all"] for each in found.values())
    for what in ("chain", "endpoint"):
        assert not [stack for stack in stacks if any(each[f"{what} wrong"] for each in verdicts([stack]).values())]
        assert sum(each[f"{what} right"] for each in found.values()) > 0.8 * total, found
        assert all(each[f"{what} right"] > 0 for each in found.values()), found


def check_each_way(runtime, program, out, expected):
    clrscope("run", "--async", "-o", out, "--", dotnet(runtime), program)
    seen = collections.defaultdict(collections.Counter)
    for frames, weight in Recording(out).stacks():
        if "Awaiting.Burn.Spin" in frames:
            *chain, leaf = [frame.removeprefix("Awaiting.Program.")
                            for frame in frames[:frames.index("Awaiting.Burn.Spin")]
                            if not frame.startswith("System.Threading.Tasks.")]
            seen[leaf.removeprefix("Awaiting.Burn.")][tuple(chain)] += weight
    assert {leaf: list(chains.most_common(1)[0][0]) for leaf, chains in seen.items()} == expected
    for leaf, chains in seen.items():
        for first, *rest in set(chains) - {tuple(expected[leaf])}:
            assert first == "[lost awaiter]" and rest == expected[leaf][-len(rest):]
    lines = Recording(out).report("--function", "Awaiting.Program.Plain")["function"]["lines"]
    assert max(lines, key=lambda each: each["total"])["line"] == line_of("Awaiting", "Program.cs", "the second await")


@pytest.mark.also_on(11)
@pytest.mark.alone
def test_each_way_in_which_a_chain_ends_or_goes_on(runtime, out):
    check_each_way(runtime, AWAITING, out, CHAINS)


@pytest.mark.one_runtime
def test_a_program_without_tasks_is_not_searched_again_and_again(runtime, out):
    def system_calls(*options):
        with ready(dotnet(runtime), PROBE, "planted", "yields") as target:
            record(target.pid, out, "--cpu", "--wall", *options)
            return int(re.search(r"syscw: (\d+)", Path(f"/proc/{target.pid}/io").read_text())[1])

    assert system_calls("--async") < system_calls() + 60_000


@pytest.mark.also_on(11)
@pytest.mark.alone
def test_a_loop_whose_start_has_no_sample(runtime, out):
    clrscope("run", "--async", "--rate", 50, "-o", out, "--", dotnet(runtime), AWAITING)
    roots = {frames[0] for frames, _ in Recording(out).stacks() if "Awaiting.Burn.Item" in frames}
    assert roots - {"[lost awaiter]"} == {"[blocking wait]"}


@pytest.mark.parametrize("version", THAT_SUSPEND)
@pytest.mark.alone
def test_the_same_where_the_runtime_suspends_methods(version, out):
    check_each_way(version, SUSPENDING, out, {**CHAINS, "Plugged": [*MAIN, "Unloadable", "Plugged", "Work"]})
    assert "RuntimeAsyncTask" in str(Recording(out).stacks("--physical"))


@pytest.mark.parametrize("version", THAT_SUSPEND)
def test_a_dump_and_a_heap_have_those_methods(version):
    with ready(dotnet(version), SUSPENDING, "hold") as target:
        [stack] = Dump(target.pid).whole("async")["stacks"]
        tasks = Dump(target.pid).whole("async-locals")["tasks"]
        heap = Heap(target.pid).json("stats")
        Heap(target.pid).run("verify")
    assert (stack["count"], [(frame["name"], frame["line"]) for frame in stack["frames"]]) == (5, [
        ("Suspending.Program.Load", line_of("Suspending", "Program.cs", "the inner await")),
        ("Suspending.Program.Handle", line_of("Suspending", "Program.cs", "the outer await"))])
    assert sorted(task["locals"][0]["value"]["text"] for task in tasks) == [f"user {number}" for number in range(5)]
    types = {row["name"]: row for row in heap["types"]}
    assert types["Suspending.Kept"]["count"] == 5 and heap["unread_bytes"] == 0
    assert sum(row["count"] for name, row in types.items() if "Continuation" in name) >= 15


@pytest.mark.parametrize("version", THAT_SUSPEND)
@pytest.mark.alone
def test_awaited_time_where_the_runtime_suspends_methods(version, out):
    check_awaits_of_awaiting(version, SUSPENDING, out)


@pytest.mark.parametrize("version", THAT_SUSPEND)
def test_awaited_time_needs_the_main_slot_there(version, out):
    message = clrscope("run", "--awaits", "-o", out, "--", dotnet(version), AWAITING, status=125,
                       env=environment(**MAIN_PROFILER)).stderr
    assert "main profiler slot" in message and "--async and `dump async` follow awaits" in message


@pytest.mark.also_on(8, attaches=True)
@pytest.mark.also_on(11, attaches=False)
@pytest.mark.parametrize("attaches, arguments", [(False, []), (True, ["--quiet=true"])])
def test_samples_have_their_chain_and_their_endpoint(runtime, attaches, arguments, out):
    with recorded(runtime, out, ["--async", "--requests", "--rate", 1000], *arguments, attaches=attaches,
                  warm=PATHS) as service:
        service.load(PATHS, 2, connections=2)
    check_verdicts(service.recording.stacks())
    assert not [frames for frames, _ in service.recording.stacks()
                if "Shop.Burn.Run" in frames and any("Task.static Task" in frame for frame in frames)]


@pytest.mark.parametrize("flag", ["--cpu", "--async"])
def test_work_in_step_with_the_tick_is_pointed_out(runtime, flag, out):
    with running(runtime, out, "--steps=1000000", prefix=FILTERED) as service:
        service.get("/task")
        with recording_of(service.process.pid, out, flag):
            service.load(["/task"], 1)
    assert "in-step-with-tick" in kinds_of(service.recording.report())


@pytest.mark.slow
def test_the_physical_stacks_are_still_there(runtime, out):
    with recorded(runtime, out, ["--async"]) as service:
        service.load(["/task"], 1)
    logical, physical = ([(frames, weight) for frames, weight in service.recording.stacks(*options)
                          if "Shop.Burn.Task" in frames] for options in ([], ["--physical"]))
    assert sum(weight for _, weight in logical) == sum(weight for _, weight in physical) > 0
    resumed = [frames for frames, _ in physical if "System.Threading.TimerQueueTimer.Fire" in frames]
    assert resumed and all(frames[0] == "clone3" and "Shop.Chains.ByTask" not in frames for frames in resumed)
    assert not any("ExecutionContext" in frame or "StateMachineBox" in frame or "ThreadPool" in frame
                   for frames, _ in logical for frame in frames[:frames.index("Shop.Burn.Task")])
    report = service.recording.report("--function", "Shop.Chains.ByTask")
    assert max(report["function"]["lines"], key=lambda each: each["total"])["line"] == line_of(
        "Shop", "Chains.cs", "the second await")
    clrscope("run", "-o", out.with_name("plain"), "--", dotnet(runtime), AWAITING)
    compared = clrscope("diff", out.with_name("plain"), out)
    assert "physical stacks are compared" in compared.stderr and "[not awaited]" not in compared.stdout
    assert report["lost_awaiter"] == sum(weight for frames, weight in service.recording.stacks()
                                         if frames[0] == "[lost awaiter]")


def test_allocations_locks_and_exceptions_have_them_too(runtime, out):
    with recorded(runtime, out, ["--alloc", "--locks", "--exceptions", "--async", "--requests"]) as service:
        service.load(["/allocate", "/lock", "/throw"], 2)
        time.sleep(0.2)
        throws = service.truth()["Throw"]
    for metric, path, method, leaf in [("alloc", "allocate", "Allocating", "Allocate"),
                                       ("locks", "lock", "Locking", "Lock"),
                                       ("exceptions", "throw", "Throwing", "Throw")]:
        own = [(frames, weight) for frames, weight in service.recording.stacks("--metric", metric)
               if f"Shop.Burn.{leaf}" in frames]
        right = sum(weight for frames, weight in own if frames[0] == f"[endpoint] GET /{path}"
                    and frames[frames.index("Shop.Helper.Work") - 1] == f"Shop.Chains.{method}")
        assert right > 0.9 * sum(weight for _, weight in own) > 0, metric
        chosen = service.recording.report("--metric", metric, "--endpoint", f"GET /{path}")
        assert sum(site["total"] for site in chosen["sites"]) == pytest.approx(chosen["total"], rel=0.01)
    assert sum(weight for _, weight in own) == throws


def check_awaited(service, truth):
    report = service.recording.report("--metric", "awaits", "--endpoint", "GET /waits")
    found = {each["kind"]: each["total"] / 1e9 for each in report["awaited"]}
    assert {kind: found[kind] for kind in truth} == roughly(truth)
    assert report["total"] / 1e9 == roughly(sum(truth.values())) and report["lost"] == 0
    heavy = [frames for frames, weight in service.recording.stacks("--metric", "awaits", "--endpoint", "GET /waits")
             if weight > report["total"] / 50]
    assert heavy and all(frames[-1].startswith("[await] ") and "Shop.Waits.All" in frames for frames in heavy)


@pytest.mark.also_on(11)
@pytest.mark.alone
def test_awaited_time_by_kind(runtime, out):
    with recorded(runtime, out, ["--awaits", "--requests"], attaches=True, warm=["/waits"] * 3) as service:
        service.truth()
        for _ in range(15):
            service.get("/waits")
        truth = service.truth()
    assert set(truth) == {"timer", "semaphore", "channel", "HTTP"}
    check_awaited(service, truth)


@pytest.mark.one_runtime
@pytest.mark.alone
@pytest.mark.slow
def test_time_awaiting_a_database(runtime, out):
    with postgres() as server:
        with recorded(runtime, out, ["--awaits", "--requests"], f"--database={server.connection}", attaches=True,
                      warm=["/waits"] * 3) as service:
            service.truth()
            for _ in range(15):
                service.get("/waits")
            truth = service.truth()
    assert "database" in truth
    check_awaited(service, truth)


@pytest.mark.alone
def test_awaits_that_happen_once_or_are_awaited_late(runtime, out):
    check_awaits_of_awaiting(runtime, AWAITING, out)


def check_awaits_of_awaiting(runtime, program, out):
    clrscope("run", "--awaits", "-o", out, "--", dotnet(runtime), program)
    sites = {site["function"]: site for site in Recording(out).report()["sites"]}
    plain = sites["Awaiting.Program.Plain"]
    assert (plain["what"], plain["count"]) == ("timer", 1)
    assert plain["line"] == line_of("Awaiting", "Program.cs", "the second await") - 1
    early = {frames[0]: weight / 1e9 for frames, weight in Recording(out).stacks()
             if "Awaiting.Program.Early" in frames}
    assert early == pytest.approx({"[not awaited]": 0.3, "[blocking wait]": 0.1}, abs=0.05)


def test_the_idle_time_of_a_pooled_connection_is_no_await_of_the_user(runtime, out):
    taken = float(clrscope("run", "--awaits", "-o", out, "--", dotnet(runtime), AWAITING, "pooled").stdout)
    assert 0.15 < Recording(out).seconds("Awaiting.Pooled.Second") <= taken
    assert sum(weight for frames, weight in Recording(out).stacks() if frames[0] == "[not awaited]") > 0.5e9


@pytest.mark.also_on(11)
@pytest.mark.alone
def test_a_chain_of_awaits_counts_once(runtime, out):
    with recorded(runtime, out, ["--awaits", "--requests"], "--steps=1", attaches=True, warm=PATHS) as service:
        for path in PATHS * 30:
            service.get(path)
    for path, timers in {"/task": 1, "/value/{id}": 1, "/all": 3, "/stream": 2}.items():
        report = service.recording.report("--endpoint", f"GET {path}")
        awaited = {each["kind"]: each for each in report["awaited"]}
        assert 28 * timers <= awaited["timer"]["count"] <= 30 * timers, path
        assert awaited["timer"]["total"] > 0.8 * report["total"], awaited
    clrscope("export", out, "--format", "perfetto", "-o", out.with_suffix(".pb"))


def test_what_is_not_in_all_and_what_does_not_go_together(newest, out):
    clrscope("run", "--locks", "-o", out, "--", newest, AWAITING)
    assert "Record again with --awaits" in clrscope("report", out, "--metric", "awaits", status=1).stderr
    assert "Record with --requests" in clrscope("report", out, "--endpoint", "*", status=1).stderr
    assert "Use --alloc" in clrscope("run", "--alloc-exact", "--async", "--", "true", status=2).stderr


@pytest.mark.also_on(11)
def test_the_runtime_is_not_asked_about_what_only_looks_like_a_class(profile):
    assert profile("lookalike", options=["--async"]).seconds("Probe.LookAlike.Run") > 0.4


def check_stress(runtime, out, seconds, attaches, **variables):
    """The collector moves every object, and gives its memory back, hundreds of times a second."""
    with running(runtime, out, "--compact=true", "--steps=100000", env=environment(**variables)) as service:
        for path in [*PATHS, "/waits"]:
            service.get(path)
        with started(*load_command(service.url, out.parent, [*PATHS, "/allocate", "/throw", "/waits"], 10_000)) as load:
            stacks = []
            for _ in range(attaches):
                stacks += record(service.process.pid, out, *ALL_THREE, "--alloc", "--exceptions", "--locks",
                                 "--rate", 5000, seconds=seconds).stacks()
            load.send_signal(signal.SIGINT)
            summary = load.communicate(timeout=60)[0]
        assert int(re.search(r"(\d+) requests in", summary)[1]) > 100 and "Non-2xx" not in summary, summary
        assert leftovers(service.process.pid) == IDLE_AGENT
        assert not [fd for fd in os.listdir(f"/proc/{service.process.pid}/fd")
                    if "memfd:clrscope" in os.path.realpath(f"/proc/{service.process.pid}/fd/{fd}")]
    check_verdicts(stacks)


def test_attaches_under_constant_compaction(runtime, out):
    check_stress(runtime, out, 1, 3, DOTNET_gcServer=int(runtime.startswith("9.")))


@pytest.mark.soak
@pytest.mark.parametrize("server", [0, 1])
def test_many_attaches_under_constant_compaction(runtime, server, out):
    check_stress(runtime, out, 0.3, SOAK_SECONDS // 10, DOTNET_gcServer=server)


@pytest.mark.slow
@pytest.mark.one_runtime
def test_on_a_collector_that_closes_every_page_that_it_leaves(runtime, out):
    """Any load of the agent's own from a stale address would end the process."""
    with running(runtime, out, "--steps=100000", prefix=(CLRSCOPE, "gc-run", "--mode", "check", "--"),
                 stderr=subprocess.DEVNULL) as service:
        service.get("/task")
        target = children_of(service.process.pid)[0]
        with started(*load_command(service.url, out.parent, PATHS, 60)):
            stacks = record(target, out, *ALL_THREE, "--rate", 10_000, seconds=3).stacks()
    check_verdicts(stacks)
