"""How close times and rates are to what the programs measure or plant. The tests check these only roughly."""
import json
import os
import signal
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator

from common import (CLRSCOPE, DOTNET, ORACLE, PEER, PROBE, RECORDING, SCRATCH, TRACE, Process, Words, ours, report, run,
                    table)

ROUNDS = int(os.environ.get("ROUNDS", 3))
STALLS = ["cpu", "lock", "io", "sleep", "gc", "jit"]
# What each is, what clrscope says, and the truth.
Figures = Iterator[tuple[str, float, float]]


def launch(options: Words, *workload: object, prefix: Words = ()) -> str:
    return run([*prefix, CLRSCOPE, "run", "-o", RECORDING, *options, "--", DOTNET, PROBE, *workload])


def planted(kind: str, *options: object) -> dict[str, float]:
    truth: dict[str, float] = json.loads(launch(options, "planted", kind).splitlines()[1])
    return truth


def seconds_in(function: str, *options: object) -> float:
    return float(sum(each["total"] for each in report(*options)["functions"] if each["name"] == function) / 1e9)


def parts(title: str, output: str, *options: object) -> Figures:
    for name, truth in json.loads(output).items():
        yield title, seconds_in(name, *options), truth


def cpu_time() -> Figures:
    for rate in (50, 1000):
        for case in ("syscalls", "loops"):
            yield from parts(f"CPU time of a method, `--rate {rate}`", launch(["--rate", rate], "shares", case, 4))
        yield f"Samples a second, `--rate {rate}`", report()["rate"], rate
    one_cpu = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    with Process([*one_cpu, "sh", "-c", "while :; do :; done"]):
        output = launch([], "shares", "loops", 4, prefix=one_cpu)
    yield from parts("CPU time of a method, on a shared processor", output)
    for setting in ("TieredCompilation", "ReadyToRun", "TieredPGO"):
        yield from parts("CPU time of a method, with one kind of compilation off",
                         launch(["--rate", 1000], "shares", "loops", 1, prefix=["env", f"DOTNET_{setting}=0"]))
    launch(["--rate", 1000], "unloading")
    for name, truth in {"[dynamic] One": 0.2, "[dynamic] Two": 0.2, "[dynamic] Three": 0.2,
                        "Plugin.Work.Run": 0.4}.items():
        yield "CPU time of unloaded code", seconds_in(name), truth
    with Process([DOTNET, PROBE, "inlining", 60]) as target:
        target.line()
        with ours(target.pid, "--rate", 2000):
            time.sleep(1.5)
    detail = report("--function", "Probe.Inlining.TwoLines")["function"]
    yield "Share of a line, after an attach", max(line["total"] for line in detail["lines"]) / detail["total"], 0.75
    launch([], "smallstack", 128 << 10, 1500, "later")
    yield "CPU time near the end of a stack", seconds_in("compute_with_little_stack"), 0.4
    for way in ("handle", "ignore"):
        launch(["--rate", 2000], "takesignal", way)
        yield "CPU time after a library has taken the signal", seconds_in("Probe.Neighbours.After"), 0.8
    for server in (0, 1):
        collecting = float(launch([], "gc", 1, prefix=["env", f"DOTNET_gcServer={server}"]))
        yield "CPU time of the GC", report()["categories"]["gc"] / 1e9, collecting
        yield "CPU time of the program beside it", report()["categories"]["user"] / 1e9, 1


def accounted(title: str, unseen: float = 0) -> tuple[str, float, float]:
    found = report()
    counters = found["recording"]
    return (f"Sampled and lost CPU time, {title}", found["total"] / 1e9 + counters["lost_cpu_seconds"] + unseen,
            counters["kernel_cpu_seconds"] - counters["agent_cpu_seconds"])


def lost_time() -> Figures:
    with Process([DOTNET, PROBE, "churn", 0]) as target:
        target.line()
        with ours(target.pid, "--cpu", "--wall", "--rate", 10_000):
            time.sleep(4)
    # Its brief native threads go unseen. Each has a managed twin that does the same work.
    yield accounted("while threads and code come and go", report("--thread", "short-lived")["total"] / 1e9)
    launch(["--async", "--rate", 10_000], "crowded")
    yield accounted("where a sample takes longer than its period")
    with Process([DOTNET, PROBE, "shares", "deep", 60]) as target, ours(target.pid, "--rate", 1000) as recorder:
        recorder.popen.send_signal(signal.SIGSTOP)
        time.sleep(5)
        recorder.popen.send_signal(signal.SIGCONT)
        time.sleep(0.5)
    yield accounted("while clrscope is stopped")


def wall_time() -> Figures:
    yield from parts("Wall time of a method", launch(["--wall"], "waits", 4), "--thread", "cycler")
    found = report()
    main = next(each for each in found["threads"] if each["tid"] == each["pid"])
    yield "Wall time of the main thread", main["total"] / 1e9, found["recording"]["duration_seconds"]
    with Process([DOTNET, PROBE, "serve"]) as target:
        target.line()
        with ours(target.pid, "--cpu", "--locks"):
            time.sleep(1)
    busy = report("--thread", "busy")["total"] / 1e9
    yield "CPU time of a thread's only loop, after an attach", seconds_in("Probe.Burn.Spin"), busy
    duration = report()["recording"]["duration_seconds"]
    for method in ("SleepsForEver", "TakesLock", "ReadsPipe", "Accepts", "WaitsForTask"):
        yield "Wall time, blocked since before the attach", seconds_in(f"Probe.Waits.{method}", "--metric",
                                                                       "wall"), duration
    for site in report("--metric", "locks")["sites"]:
        yield "A wait that began before the attach", site["sampled"] / 1e9, duration


def waits_and_calls() -> Figures:
    truth = planted("timeouts", "--locks")
    yield "Waits that time out", report("--thread", "waiter")["total"] / 1e9, truth["waited"]
    planted("crowd", "--locks")
    by_line = Counter[int]()
    for site in report()["sites"]:
        for each in site["holders_were"]:
            by_line[each["line"]] += each["total"]
    yield "Waits put down to the line where the lock's owner sleeps", max(by_line.values()), by_line.total()
    truth = planted("stalls", "--stalls", "ui")
    [watched] = report()["watched"]
    lengths = [truth[cause] for cause in STALLS]
    yield "Responsiveness of a thread", watched["responsiveness"], 1 - sum(lengths) / watched["seconds"]
    yield "Its mean delay", watched["mean_delay_seconds"], sum(each ** 2 for each in lengths) / 2 / watched["seconds"]
    planted("calls", "--calls", "Counted.*")
    [slow] = [each for each in report()["methods"] if each["name"] == "Probe.Counted.Slow"]
    yield "Median time of a call", slow["p50_seconds"], 0.02


def pauses() -> Figures:
    for server in (0, 1):
        prefix = ["env", f"DOTNET_gcServer={server}"]
        truth = json.loads(launch(["--gc", "--live"], "collections", prefix=prefix))
        yield "All GC pauses, against the runtime's API", report("--metric", "gc")["total"] / 1e9, truth["pause"]
        if PEER.exists():
            run([*prefix, CLRSCOPE, "run", "--gc", "-o", RECORDING, "--", PEER, "collect", "--profile", "gc-collect",
                 "-o", TRACE, "--", DOTNET, PROBE, "collections"])
            theirs = json.loads(run([DOTNET, ORACLE, TRACE]))["collections"][-1]["pause"]
            own = report("--process", "Probe")["collections"][-1]["pause_seconds"]
            yield "One GC pause, against dotnet-trace", own, theirs


def rates() -> Figures:
    with Process(["env", "DOTNET_GCgen0size=400000", DOTNET, PROBE, "vitals"]) as target:
        target.line()
        views = [json.loads(line) for line in run([CLRSCOPE, "top", target.pid, "--json", "-d", 5]).splitlines()][1:]
        with ours(target.pid, "--exceptions", "--calls", "Vitals.Step"):
            time.sleep(2)
    period = sum(view["period_seconds"] for view in views)
    for name, truth in {"exceptions": 100, "contentions": 20, "contention_seconds": 0.4, "allocated": 20e6}.items():
        yield f"`top`: {name} a second", sum(view[name] for view in views) / period, truth
    yield "`top`: the rate of a counter", next(each["value"] for each in views[-1]["counters"]
                                               if each["name"].startswith("Probe.Shop/orders")), 200
    for metric, truth in {"calls": 20, "exceptions": 100}.items():
        found = report("--metric", metric)
        yield f"`record`: {metric} a second", found["total"] / found["recording"]["duration_seconds"], truth


def other_commands() -> Figures:
    old = SCRATCH / "old.clrscope"
    launch(["--rate", 1000], "versions", "old")
    RECORDING.rename(old)
    launch(["--rate", 1000], "versions", "slower")
    rows = json.loads(run([CLRSCOPE, "diff", old, RECORDING, "--json"]))["functions"]
    yield "`diff`: the growth of a method", next(row["change"] for row in rows
                                                 if row["name"] == "Probe.Versions.Parse") / 1e9, 0.5
    old.unlink()

    output = run(["env", "DOTNET_EnableEventPipe=1", f"DOTNET_EventPipeOutputPath={TRACE}",
                  "DOTNET_EventPipeConfig=Microsoft-Windows-DotNETRuntime:0x2C019:5", DOTNET, PROBE, "planted",
                  "monitor"])
    site = json.loads(run([CLRSCOPE, "report", TRACE, "--json", "--metric", "locks"]))["sites"][0]
    yield "Waits for a lock, from a .nettrace file", site["total"] / 1e9, json.loads(output.splitlines()[1])["waited"]

    with tempfile.TemporaryDirectory() as window, Process([DOTNET, PROBE, "serve"]) as target:
        target.line()
        run([CLRSCOPE, "watch", target.pid, "-o", window, "--segment", "1s", "-d", "4s"])
        found = json.loads(run([CLRSCOPE, "report", window, "--json"]))
    yield "`watch`: all CPU time", found["total"] / 1e9, found["recording"]["kernel_cpu_seconds"]


def main() -> None:
    groups = [cpu_time, lost_time, wall_time, waits_and_calls, pauses, rates, other_commands]
    errors: dict[str, list[float]] = {}
    for group in groups * ROUNDS:
        for title, found, truth in group():
            errors.setdefault(title, []).append(100 * (found / truth - 1))
    table("Error of times and rates", ["Figure", "Measurements", "Median error", "Worst error"],
          [[title, len(own), f"{statistics.median(own):+.1f}%", f"{max(own, key=abs):+.1f}%"]
           for title, own in errors.items()])


main()
