"""Locks, handles and the thread pool, against what the programs measured themselves."""
import pytest
from harness import PROBE, clrscope, dotnet, finish, kinds_of, ready, record, roughly

LOCKS = ("monitor", "lock")


def lock_sites(report):
    return [site for site in report["sites"] if site["kind"] in LOCKS
            and site["function"].startswith("Probe.Contended")]


def seconds(items):
    return sum(item["total"] for item in items) / 1e9


@pytest.mark.also_on(8, kind="monitor", planted="record")
@pytest.mark.also_on(9, 11, kind="lock", planted="run")
@pytest.mark.parametrize("kind, state, holding",
                         [("monitor", "sleep", "HoldsAsleep"), ("lock", "running", "HoldsBusy")])
def test_a_lock_with_its_holder(runtime, planted, monkeypatch, kind, state, holding):
    if kind == "lock" and runtime.startswith("8."):
        pytest.skip("System.Threading.Lock is from .NET 9")
    # Spinning is no wait, but the program's clock includes it, and it can yield a whole time slice to the holder.
    monkeypatch.setenv("DOTNET_Lock_SpinCount", "0")
    recording, truth = planted(kind, "--locks")
    report = recording.report("--thread", "waiter")
    (site,) = lock_sites(report)
    assert (site["kind"], site["count"], site["sampled"]) == (kind, truth["count"], 0)
    assert seconds([site]) == roughly(truth["waited"])
    # The handle that the lock waits on inside is not a second wait.
    assert report["total"] / 1e9 == pytest.approx(seconds([site]), rel=0.05)
    assert [holder["name"] for holder in site["holders"]] == ["holder"]
    doing = [item for item in site["holders_were"] if item["state"] == state
             and f"Probe.Contended.{holding}" in item["stack"]]
    assert seconds(doing) > 0.8 * seconds([site])
    first = recording.report()["findings"][0]
    assert first["kind"] == "lock-contention" and "'holder'" in first["message"]
    assert sum(weight for _, weight in recording.stacks("--thread", "waiter")) == report["total"]


def test_a_lock_that_changes_hands(planted):
    recording, truth = planted("crowd", "--locks")
    sites = lock_sites(recording.report())
    assert seconds(sites) == roughly(truth["waited"])
    assert {holder["name"] for site in sites for holder in site["holders"]} == {f"crowd-{index}" for index in range(6)}
    by_line = {}
    for item in (item for site in sites for item in site["holders_were"]):
        by_line[item["line"]] = by_line.get(item["line"], 0) + item["total"]
    assert max(by_line.values()) > sum(by_line.values()) / 2


@pytest.mark.also_on(9, planted="run")
def test_waits_that_time_out(planted):
    recording, truth = planted("timeouts", "--locks")
    report = recording.report("--thread", "waiter")
    assert sum(site["count"] for site in lock_sites(report)) == 10
    assert report["total"] / 1e9 == roughly(truth["waited"])


@pytest.mark.alone
def test_handles_and_tasks(runtime, planted):
    recording, truth = planted("handles", "--all" if planted.attaches else "--locks")
    report = recording.report("--metric", "locks", "--thread", "waiter")
    sites = {site["function"]: site for site in report["sites"] if site["kind"] not in LOCKS}
    assert {name: site["total"] / 1e9 for name, site in sites.items()} == roughly(truth)
    assert [sites[f"Probe.Contended.On{name}"]["kind"] for name in ("Event", "Task", "Semaphore")] == [
        "handle", "task", "semaphore"]
    for site in sites.values():
        assert (site["count"], site["sampled"]) == ((0, site["total"]) if runtime.startswith("8.") else (4, 0))
    assert kinds_of(report) == []


@pytest.mark.alone
@pytest.mark.also_on(11)
def test_a_deadlock_is_the_first_finding(planted):
    findings = planted("deadlock", "--all")[0].report()["findings"]
    assert findings[0]["kind"] == "deadlock" and "lock-contention" not in [item["kind"] for item in findings]
    assert all(findings[0]["message"].count(f"'ring-{index}'") == 2 for index in range(3))


@pytest.mark.also_on(8)
def test_waits_from_before_the_attach(runtime, out):
    with ready(dotnet(runtime), PROBE, "serve") as target:
        report = record(target.pid, out, "--locks").report()
        assert finish(target) == (0, "done\n")
    sites = {site["function"]: (site["kind"], site["sampled"] / 1e9) for site in report["sites"]}
    whole = roughly(report["recording"]["duration_seconds"])
    # Before .NET 10, Monitor.Enter(object) has no frame.
    kind = "native" if runtime[0] in "89" else "monitor"
    assert sites == {"Probe.Waits.TakesLock": (kind, whole), "Probe.Waits.WaitsForTask": ("task", whole)}


@pytest.mark.alone
def test_starvation_names_the_blocking_call(planted):
    recording, truth = planted("starvation", "--all")
    first = recording.report()["findings"][0]
    assert first["kind"] == "thread-pool-starvation"
    assert "Task.Wait in Probe.Pool.BlocksOnTask (Pool.cs:" in first["message"]
    assert "sync over async" in first["message"]
    (pool,) = recording.report("--metric", "locks")["thread_pools"]
    assert pool["injected"] == pytest.approx(truth["injected"], abs=2)
    assert pool["timeline"][-1]["threads"] == pytest.approx(truth["threads"], abs=2)
    assert pool["timeline"][-1]["queued"] == pytest.approx(truth["queued"], abs=10)
    assert "Probe.Pool.BlocksOnTask" in pool["blocked"][0]["stack"]
    text = clrscope("report", recording.path, "--metric", "locks").stdout
    assert "Thread pool" in text and "TaskAwaiter" in text


@pytest.mark.slow
@pytest.mark.alone
def test_a_busy_pool_is_not_starved(planted):
    recording, truth = planted("backlog", "--locks")
    report = recording.report()
    assert report["thread_pools"][0]["timeline"][-1]["queued"] == pytest.approx(truth["queued"], abs=10)
    assert kinds_of(report) == []


@pytest.mark.alone
def test_a_healthy_program_has_no_finding(planted):
    recording, _ = planted("healthy", "--all")
    for metric in ("cpu", "wall", "locks", "exceptions"):
        assert [item for item in recording.report("--metric", metric)["findings"] if item["about"] == "program"] == []
