"""The page tells the truth about a running process."""
import contextlib
import signal
import time

import pytest
from dumps import troubled
from harness import IDLE_AGENT, WAREHOUSE, Recording, ask, dotnet, finish, kinds_of, leftovers, ready, wait_until
from heaps import all_children, stopped_threads
from pages import asked, page_of, viewer
from test_attach import AS_NOBODY


@pytest.mark.slow
def test_a_live_process(browser, runtime, out):
    with ready(dotnet(runtime), WAREHOUSE) as target:
        with page_of(browser, target.pid, "-o", out) as page:
            page.show(view="regions")
            wait_until(lambda: page.all("#collection"))
            first = page.value("#collection")
            wait_until(lambda: page.value("#collection") > first)

            assert "pauses the process" in page.show(view="comparison").text(".empty")
            for part in (".empty", "#changes"):
                page.click(".take")
                wait_until(lambda: page.text(".take").endswith("again") and page.all(part))
            assert {row["name"]: row for row in page.rows("#changes")}["Warehouse.Line"]["count"] > 0
            page.show(view="stacks").click(".take")
            wait_until(lambda: any("packer-1" in text for text in page.texts(".stack .row")))
            page.assert_is_sound()
        wait_until(lambda: leftovers(target.pid) == IDLE_AGENT)
        assert all_children(target.pid) == [] and stopped_threads(target.pid) == 0
        assert finish(target)[0] == 0
    report = Recording(out).report("--metric", "exceptions")
    assert report["recording"]["complete"] and report["total"] > 0


def test_the_end_of_the_process_shows_also_while_the_page_is_held_still(browser, newest, out):
    with ready(newest, WAREHOUSE) as target, page_of(browser, target.pid, "--exceptions", "-o", out) as page:
        page.show(view="stacks").click(".take")
        assert page.text(".when").startswith("Read at ")
        page.show(view="functions")
        wait_until(lambda: page.all("#functions"))
        page.click("#hold")
        total = page.value("#totals")
        assert page.text("#live") == "Recording" and page.all("#held-still")
        wait_until(lambda: Recording(out).report()["total"] > total)
        finish(target)
        wait_until(lambda: page.text("#live") == "The process has ended.")
        assert page.value("#totals") == total
        page.click("#hold")
        wait_until(lambda: page.value("#totals") == Recording(out).report()["total"])
        page.follow("Overview")
        assert "The process has ended since" in page.text(".when") and "at that time" in page.text(".outdated")
        page.follow("Types")
        assert "ended before this was read" in page.text(".empty") and not page.find(".take").is_enabled()


@pytest.mark.also_on(9, begins="before")
@pytest.mark.parametrize("begins", ["before", pytest.param("while recording", marks=pytest.mark.slow)])
def test_a_deadlock_is_no_contention_and_lasts(browser, runtime, begins, out):
    with troubled(runtime, *["deadlock=monitor"] * (begins == "before")) as target:
        with page_of(browser, target.pid, "-o", out) as page:
            page.show()
            if begins != "before":
                ask(target, "deadlock=monitor")
            wait_until(lambda: page.all("[data-kind=deadlock]"))
            assert "Deadlocks.cs" in page.text("[data-kind=deadlock]") and page.all("[data-kind=incomplete]") == []
            page.show(view="awaits").click(".take")
            time.sleep(1)
    report = Recording(out).report("--metric", "locks")
    assert kinds_of(report)[0] == ("possible-deadlock" if begins == "before" else "deadlock")
    assert "lock-contention" not in kinds_of(report)
    if begins == "before":
        # The stops in which the threads were read are the only gaps.
        waited = [each["total"] / 1e9 for each in report["threads"] if each["name"] in ("Teller", "Auditor")]
        assert len(waited) == 2 and min(waited) > report["recording"]["duration_seconds"] - 0.7


@pytest.mark.slow
def test_a_hung_process_has_its_threads_and_its_heap(browser, newest):
    with troubled(newest.parent.name, "deadlock=monitor") as target:
        target.send_signal(signal.SIGSTOP)
        with page_of(browser, target.pid) as page:
            assert page.show().all("[data-kind=deadlock]") and "flame" not in page.views()
            wait_until(lambda: "hung or stopped" in "".join(page.texts("#live")))
            page.show(view="types", types_search="Bank.Account").click(".take")
            assert page.rows("#types")[0]["count"] == 2
        target.send_signal(signal.SIGCONT)
        assert ask(target) == "done\n"


@pytest.mark.root
def test_live_as_an_ordinary_user_with_a_time_limit(public):
    with contextlib.ExitStack() as stack:
        target = stack.enter_context(ready(*AS_NOBODY, public / "runtime/dotnet", public / "heaps/Heaps.dll", "store"))
        address, process = stack.enter_context(
            viewer(public / "clrscope", target.pid, "-d", "500ms", user=65534, group=65534, extra_groups=[]))
        asked(address, "live/snapshot", values=1)
        assert asked(address, "heap/paths", subject="Shop.Order")["count"] == 1000
        wait_until(lambda: "has ended after 500 ms" in (asked(address, "live/status")["ended"] or ""))
        assert leftovers(target.pid) == IDLE_AGENT
        process.send_signal(signal.SIGTSTP)
        wait_until(lambda: stopped_threads(process.pid) > 0)
        assert ask(target) == "done\n"
        process.send_signal(signal.SIGCONT)
