"""The target must behave as without us, whatever it does and whatever happens to clrscope."""
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (BUILD, CLRSCOPE, IDLE_AGENT, PATIENCE, PROBE, ROOT, SOAK_SECONDS, Recording, ask, children_of,
                     clrscope, dotnet, environment, finish, kinds_of, leftovers, ready, record, recording_of,
                     roughly, sees_spinning, started, wait_until)

EVERYTHING = ["--cpu", "--wall", "--rate", 10000]
MEMORY = ["--alloc", "--live", "--nativemem", "--gc", "--callbacks", "--events", "System.Runtime"]
WAITING = ["--all", "--stalls", "*", "--calls", "Probe.*", "--calls", "Plugin.*",
           "--calls", "System.Collections.Generic.List.*"]


def churn_result(host, *more):
    with ready(host, PROBE, "churn", 0, *more) as target:
        status, output = finish(target)
    assert status == 42 and "hung" not in output
    return status, output


def attach_cycles(runtime, out, cycles, seconds):
    with ready(dotnet(runtime), PROBE, "churn", 0) as target:
        for cycle in range(cycles):
            record(target.pid, out, *(EVERYTHING if cycle % 2 else []), seconds=0.05)
        recording = record(target.pid, out, *EVERYTHING, seconds=seconds)
        # That thread's libraries are often gone before their samples are looked at.
        report, others = recording.report(), recording.report("--thread", "[!l]*")
        # Native threads this brief go unseen. Each has a managed twin that does the same work.
        unseen = recording.report("--thread", "short-lived")["total"] / 1e9
        wait_until(lambda: leftovers(target.pid) == IDLE_AGENT)
        # It exits while it is being recorded.
        with started(CLRSCOPE, "record", target.pid, "-o", out, *EVERYTHING, stderr=subprocess.PIPE) as recorder:
            assert "until Ctrl-C" in recorder.stderr.readline()
            assert finish(target) == churn_result(dotnet(runtime))
            assert recorder.wait(30 * PATIENCE) == 0
    assert report["samples"] > 100 * seconds
    # While libraries keep unloading, an address in a stub cannot be told from one in a library that has
    # gone, and is truncated. Stubs take about 2% of this program's time.
    assert others["truncated"] < others["samples"] / 20
    counters = report["recording"]
    assert report["total"] / 1e9 + counters["lost_cpu_seconds"] + unseen == roughly(
        counters["kernel_cpu_seconds"] - counters["agent_cpu_seconds"])
    assert not any("Session::run" in function["name"] for function in report["functions"])


@pytest.mark.slow
def test_attach_cycles_under_churn(runtime, out):
    attach_cycles(runtime, out, cycles=15, seconds=4)


@pytest.mark.soak
@pytest.mark.one_runtime
def test_soak(runtime, out):
    attach_cycles(runtime, out, cycles=200, seconds=SOAK_SECONDS)


@pytest.mark.slow
@pytest.mark.parametrize("server_gc", [0, 1])
def test_launch_under_churn(runtime, profile, server_gc):
    recording = profile("churn", 3, options=EVERYTHING, status=42, env=environment(DOTNET_gcServer=server_gc))
    assert recording.output == "ready\n" + churn_result(dotnet(runtime))[1]
    functions = recording.functions()
    assert "[dynamic] Churned" in functions and "Plugin.Work.Run" in functions


def test_a_thread_goes_on_where_a_sample_takes_longer_than_its_period(profile):
    recording = profile("crowded", options=["--async", "--rate", 10_000])
    report = recording.report()
    counters = report["recording"]
    # The work takes about half a second, and 30 times as long with a sample at every signal.
    assert 0.1 < recording.seconds("Probe.Crowded.Descend") < 6
    assert report["total"] / 1e9 + counters["lost_cpu_seconds"] == roughly(
        counters["kernel_cpu_seconds"] - counters["agent_cpu_seconds"])


def memory_cycles(runtime, out, cycles, seconds, **variables):
    """Returns the agent's share of the target's resident memory over time."""
    with ready(dotnet(runtime), PROBE, "churn", 0, env=environment(**variables)) as target:
        for cycle in range(cycles):
            record(target.pid, out, *MEMORY, *(EVERYTHING if cycle % 2 else []), seconds=0.05)
        # A second client comes and goes meanwhile.
        with recording_of(target.pid, out.with_suffix(".2"), *MEMORY, "--cpu"):
            for _ in range(3):
                record(target.pid, out, "--live", "--callbacks", seconds=seconds / 3)
        wait_until(lambda: leftovers(target.pid) == IDLE_AGENT)
        with started(CLRSCOPE, "record", target.pid, "-o", out, *MEMORY, stderr=subprocess.PIPE) as recorder:
            assert "until Ctrl-C" in recorder.stderr.readline()
            assert finish(target) == churn_result(dotnet(runtime))
            assert recorder.wait(30 * PATIENCE) == 0
    recording = Recording(out.with_suffix(".2"))
    for metric in ("alloc", "nativemem", "gc"):
        report = recording.report("--metric", metric)
        # Of native blocks, only those that were never freed are samples, and there may be none.
        assert (max(report["timeline"]["total"]) if metric == "nativemem" else report["samples"]) > 0, metric
        assert report["lost"] == 0
    numbers = [item["number"] for item in report["collections"]]
    assert len(numbers) >= numbers[-1] - numbers[0]
    allocated = recording.report("--metric", "alloc")
    assert allocated["truncated"] < allocated["samples"] / 50
    assert not any(item["name"] == "?" for item in allocated["types"])
    return [account["parts"]["agent"] for account in recording.report("--metric", "nativemem")["resident"]]


@pytest.mark.parametrize("server_gc", [pytest.param(0, marks=pytest.mark.slow), 1])
def test_memory_attach_cycles_under_churn(runtime, out, server_gc):
    memory_cycles(runtime, out, cycles=8, seconds=2, DOTNET_gcServer=server_gc)


@pytest.mark.soak
def test_memory_soak(runtime, out):
    agent = memory_cycles(runtime, out, cycles=100, seconds=SOAK_SECONDS / 20, DOTNET_HeapVerify=1)
    assert max(agent) < 32e6


def test_memory_launch_under_churn(runtime, profile):
    recording = profile("churn", 2, options=[*MEMORY, *EVERYTHING, "--alloc-exact"], status=42)
    assert recording.output == "ready\n" + churn_result(dotnet(runtime))[1]
    report = recording.report("--metric", "alloc")
    # Under this load an allocation is now and then lost, and counted. test_allocations.py checks exact counts.
    assert report["lost"] < 10 and "System.Reflection.Emit.DynamicMethod" in {item["name"] for item in report["types"]}


def waiting_cycles(runtime, out, cycles, **variables):
    everything = [*WAITING, *MEMORY, "--rate", 1000]
    with ready(dotnet(runtime), PROBE, "churn", 0, "waits", env=environment(**variables)) as target:
        with started(CLRSCOPE, "top", target.pid, "--no-counters", stdout=subprocess.DEVNULL) as top:
            for cycle in range(cycles):
                record(target.pid, out, *(everything if cycle % 2 else WAITING), seconds=0.05)
            assert top.poll() is None
        clrscope("top", target.pid, "--counters", "*", "-d", 2)
        recording = record(target.pid, out, *everything, seconds=2)
        reports = [recording.report("--metric", metric) for metric in ("locks", "exceptions", "stalls", "calls")]
        wait_until(lambda: leftovers(target.pid) == IDLE_AGENT)
        with recording_of(target.pid, out, *everything) as recorder:
            assert finish(target) == churn_result(dotnet(runtime), "waits")
            recorder.wait(30 * PATIENCE)
    assert all(report["total"] > 0 for report in reports) and reports[-1]["lost"] == 0
    assert "deadlock" not in kinds_of(reports[0])


@pytest.mark.also_on(8)
def test_attach_cycles_under_churn_with_everything_on(runtime, out):
    waiting_cycles(runtime, out, cycles=8)


@pytest.mark.also_on(9, server_gc=1)
@pytest.mark.parametrize("server_gc", [0, 1])
def test_a_filter_gets_its_exception_while_collections_move_objects(runtime, out, server_gc):
    with ready(dotnet(runtime), PROBE, "filters", env=environment(DOTNET_gcServer=server_gc)) as target:
        # Exceptions are in flight whenever a recording starts or ends.
        for seconds in [0.05] * 5 + [1.5]:
            recording = record(target.pid, out, "--exceptions", seconds=seconds)
        status, output = finish(target)
    throws, collections = map(int, output.split())
    assert status == 0 and collections > 20 and throws > recording.report()["total"] > 100


@pytest.mark.also_on(9)
def test_a_filter_gets_its_exception_from_the_start(profile):
    assert profile("filters", options=["--exceptions"]).report()["total"] > 100


@pytest.mark.soak
def test_soak_with_everything_on(runtime, out):
    waiting_cycles(runtime, out, cycles=SOAK_SECONDS // 3, DOTNET_gcServer=1)


@pytest.mark.also_on(11)
def test_launch_under_churn_with_everything_on(runtime, profile):
    recording = profile("churn", 2, "waits", options=[*WAITING, *MEMORY], status=42)
    assert recording.output == "ready\n" + churn_result(dotnet(runtime), "waits")[1]
    assert recording.report("--metric", "calls")["hooks"]["unhooked"]["collectible"] > 0


@pytest.mark.one_runtime
@pytest.mark.parametrize("option, rounds, loses", [
    ("--alloc", 9, False), pytest.param("--alloc", 250, True, marks=pytest.mark.slow),
    pytest.param("--alloc-exact", 9, False, marks=pytest.mark.slow)])
def test_a_stalled_clrscope_gets_fewer_allocations_and_counts_lost_ones(runtime, out, option, rounds, loses):
    with ready(CLRSCOPE, "run", "-o", out, option, "--", dotnet(runtime), PROBE, "loop", 50_000, 2000,
               stderr=subprocess.DEVNULL) as run:
        run.send_signal(signal.SIGSTOP)
        for _ in range(rounds):
            print(file=run.stdin, flush=True)
            assert float(run.stdout.readline()) < 10
        run.send_signal(signal.SIGCONT)
        assert finish(run)[0] == 0
    report = Recording(out).report()
    lost = sum(float(match[1]) * 1e9 for finding in report["findings"]
               if (match := re.search(r"worth about ([\d.]+) GB", finding["message"])))
    # Exact counts add up in the agent, so they are too few to fill the socket.
    assert (report["lost"] > 0, report["widest_sample_distance"] is not None) == (loses, option == "--alloc")
    assert report["total"] + lost == pytest.approx(rounds * 2e9, rel=0.03, abs=2.2 * report["error"])


@pytest.mark.parametrize("options", [["--cpu"], ["--cpu", "--rate", 10000], ["--wall", "--rate", 1000]], ids=str)
@pytest.mark.one_runtime
def test_no_system_call_is_disturbed(profile, options):
    recording = profile("calls", 1500, options=options)
    assert recording.output == "0\n"
    assert recording.seconds("native_count_disturbed_calls") > 0.1


@pytest.mark.also_on(8)
def test_faults_on_a_native_thread_that_was_sampled_before_it_called_back(profile):
    recording = profile("faults-on-native-thread", options=["--rate", 2000], timeout=60)
    assert recording.seconds("native_spin") > 0.1 and recording.seconds("Probe.Runtime.CalledBack") == roughly(1)


@pytest.mark.one_runtime
def test_a_low_limit_on_pending_signals(profile):
    recording = profile("shares", "sleepers", 0.5, options=EVERYTHING, prefix=["prlimit", "--sigpending=400"])
    assert "skipped-threads" in [finding["kind"] for finding in recording.report()["findings"]]


def test_killing_clrscope_leaves_the_target_running(newest, out):
    with ready(newest, PROBE, "serve") as target:
        with started(CLRSCOPE, "record", target.pid, "-o", out, "--rate", 1000, stderr=subprocess.PIPE) as recorder:
            recorder.stderr.readline()
            time.sleep(2.5)
            assert leftovers(target.pid) != IDLE_AGENT
        wait_until(lambda: leftovers(target.pid) == IDLE_AGENT)
        report = Recording(out).report()
        assert report["recording"]["duration_seconds"] > 1.5 and report["total"] > 0
        assert report["findings"][0]["kind"] == "incomplete"
        assert sees_spinning(record(target.pid, out))
        assert finish(target) == (0, "done\n")


def test_killing_run_leaves_the_program_running(newest, out):
    with ready(CLRSCOPE, "run", "-o", out, "--", newest, PROBE, "serve") as run:
        (pid,) = children_of(run.pid)
        run.kill()
        run.wait()
        assert sees_spinning(record(pid, out))
        assert finish(run)[1] == "done\n"


def test_a_stalled_clrscope_loses_samples_and_counts_them(newest, out):
    with started(newest, PROBE, "shares", "deep", 60) as target:
        with started(CLRSCOPE, "record", target.pid, "-o", out, "--rate", 1000, stderr=subprocess.PIPE) as recorder:
            recorder.stderr.readline()
            recorder.send_signal(signal.SIGSTOP)
            time.sleep(5)
            recorder.send_signal(signal.SIGCONT)
            time.sleep(0.5)
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(20) == 0
    report = Recording(out).report()
    counters = report["recording"]
    assert report["lost"] > 0 and "lost-samples" in [finding["kind"] for finding in report["findings"]]
    assert report["total"] / 1e9 + counters["lost_cpu_seconds"] == roughly(
        counters["kernel_cpu_seconds"] - counters["agent_cpu_seconds"])


def test_nothing_vanishes_when_the_program_exits_while_clrscope_is_behind(newest, out):
    with ready(CLRSCOPE, "run", "-o", out, "--alloc", "--", newest, PROBE, "loop", 50_000, 2000,
               stderr=subprocess.DEVNULL) as run:
        [program] = children_of(run.pid)
        run.send_signal(signal.SIGSTOP)
        for _ in range(2):
            ask(run)
        run.stdin.close()
        wait_until(lambda: Path(f"/proc/{program}/stat").read_text().split()[2] == "Z")
        run.send_signal(signal.SIGCONT)
        assert run.wait(60) == 0
    report = Recording(out).report()
    assert report["lost"] == 0 and report["total"] == pytest.approx(4e9, rel=0.03)


def test_killing_the_target_keeps_its_samples(newest, out):
    with ready(newest, PROBE, "serve") as target:
        with started(CLRSCOPE, "record", target.pid, "-o", out, "--wall", stderr=subprocess.PIPE) as recorder:
            recorder.stderr.readline()
            time.sleep(2)
            target.kill()
            assert recorder.wait(20) == 0
            assert "has ended" in recorder.stderr.read()
    assert Recording(out).seconds("Probe.Waits.TakesLock") > 1.5


def test_a_full_disk(newest, out):
    # The limit on file size stands in for the disk: it too makes a write stop half-way.
    with ready(newest, PROBE, "serve") as target:
        done = clrscope("record", target.pid, "-o", out, "--rate", 1000, status=1, prefix=["prlimit", "--fsize=12000"])
        assert "cannot write" in done.stderr
        wait_until(lambda: leftovers(target.pid) == IDLE_AGENT)
    assert Recording(out).seconds("Probe.Burn.Spin") > 0.1

    done = clrscope("run", "-o", "/dev/full", "--", newest, PROBE, "echo", 0, input="typed", status=125)
    assert done.stdout == ":typed" and "No space left on device" in done.stderr


def undefined_symbols(path):
    listed = subprocess.run(["nm", "--undefined-only", "--demangle", "--just-symbols", path],
                            capture_output=True, text=True, check=True).stdout
    return {name for name in listed.splitlines() if not name.startswith("clrscope::agent::")}


def test_the_signal_handler_calls_only_safe_functions():
    objects = [BUILD / f"src/CMakeFiles/agent.dir/{source.relative_to(ROOT / 'src')}.o"
               for source in (ROOT / "src/agent/signal").rglob("*.cpp")]
    assert len(objects) == 10
    allowed = {"syscall", "clock_gettime", "memcpy", "memset", "__errno_location", "_GLOBAL_OFFSET_TABLE_",
               "__stack_chk_fail", "getpid", "getauxval"}
    assert set().union(*map(undefined_symbols, objects)) <= allowed
