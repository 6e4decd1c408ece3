"""The page shows of snapshots, cores and live processes what the `heap` and `dump` commands say."""
import contextlib
import signal
import time
from pathlib import Path

import pytest
from conftest import RUNTIMES
from dumps import captured, troubled
from harness import (CLRSCOPE, IDLE_AGENT, WAREHOUSE, Recording, ask, dotnet, finish, kinds_of, leftovers, ready,
                     wait_until)
from heaps import all_children, planted, snapshot, stopped_threads
from pages import Page, asked, page_of, viewer
from selenium.webdriver import Keys
from test_attach import AS_NOBODY

ENDLESS = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers) SELECT count(*) FROM numbers"


@pytest.fixture(scope="module")
def heaps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("view")
    with planted(RUNTIMES[-1], "store", "leaks") as target:
        old = snapshot(target.pid, folder / "old.clrheap")
        ask(target, "grow=30000")
        return old, snapshot(target.pid, folder / "new.clrheap", "--values")


@pytest.fixture(scope="module")
def heap(heaps):
    return heaps[1]


@pytest.fixture(scope="module")
def page(browser, heaps):
    with viewer(CLRSCOPE, heaps[1].target, "--baseline", heaps[0].target) as (address, process):
        opened = Page(browser, address)
        opened.pid = process.pid
        yield opened


def test_findings_link_to_their_evidence(page, heap):
    kinds = kinds_of(heap.json("findings"))
    assert [each.get_attribute("data-kind") for each in page.show().all(".findings [data-kind]")] == kinds
    for kind in set(kinds):
        page.show().click(f"[data-kind={kind}] a")
        assert page.state()["view"] != "overview" and page.all(".empty") == []
        page.assert_is_sound()
    page.show().click("[data-kind=timer-leak] a")
    assert any("Timer" in text for text in page.texts(".graph .node"))


def test_types_and_their_objects(page, heap):
    truth = heap.types("--retained")
    rows = page.show(view="types").rows("#types")
    assert page.value("#heap-totals") == heap.json("stats")["bytes"] and len(rows) == 100
    for row in rows:
        assert row == {name: truth[row["name"]][name] for name in row}
    page.click("#types th:nth-child(3) button")
    assert page.rows("#types")[0]["retained"] == max(row["retained"] for row in truth.values())
    page.press("[name=type]", "shop.order")
    page.follow("Shop.Order")
    assert [row["retained"] for row in page.rows("#objects")[:25]] == [
        row["retained"] for row in heap.json("objects", "Shop.Order")["objects"]]


def test_the_treemap_has_the_dominators_in_proportion(page, heap):
    truth = heap.json("dominators")
    page.show().click("nav a")  # so that the pointer is on no tile
    assert page.show(view="treemap").value("#tile") == truth["bytes"]
    tiles = {float(each.get_attribute("data-value")): each for each in page.all(".treemap a")[:3]}
    assert list(tiles) == [row["retained"] for row in truth["dominators"][:3]]
    room = page.find(".treemap").rect
    for retained, tile in tiles.items():
        assert tile.rect["width"] * tile.rect["height"] / room["width"] / room["height"] == pytest.approx(
            retained / truth["bytes"], abs=0.02)
    page.press(".treemap a", Keys.ENTER)
    assert page.value("#tile") == truth["dominators"][0]["retained"] and len(page.all(".crumbs a")) == 2
    page.press(None, Keys.BACKSPACE)
    assert page.value("#tile") == truth["bytes"]


def test_paths_and_the_inspector(page, heap):
    truth = heap.json("why", "Shop.Order")
    assert page.show(view="paths", subject="Shop.Order").value("#held") == truth["bytes"]
    assert page.texts(".node.root text") == ["static", "Shop.Store.Orders"]
    assert [text.lstrip() for text in page.texts(".edge title")][1:] == [
        step["field"] for step in truth["paths"][0]["steps"][1:]]
    page.click(".node.goal")
    inside = heap.json("inspect", page.state()["subject"])
    fields = {row["0"]: row["1"].strip() for row in page.rows("#fields")}
    assert list(fields) == [each["name"] for each in inside["members"]]
    assert page.value("#object") == inside["retained"]
    assert fields["Status"] == ("New", "Paid", "Packed", "Shipped")[inside["fields"]["id"] % 4]
    assert fields["Serial"] == str(2**64 - 1) and fields["Total"] == inside["fields"]["Total"]
    page.follow("Shop.Customer")
    assert "customer " in page.text("#fields q") and "Shop.Order" in page.text("#referrers")
    assert len(page.show(view="object", subject="Dictionary<int, Order>").rows("#items")) == 100
    assert "no object at 0x10" in page.show(view="object", subject="0x10").text(".failure")


def test_comparison_regions_and_strings(page, heaps):
    old, new = heaps
    truth = old.json("diff", new.target)
    assert page.show(view="comparison").value("#growth") == truth["bytes"]
    rows = {row["name"]: row for row in page.rows("#changes")}
    assert rows["Shop.Visit"]["count"] == 30_000 and "Shop.Store.Visits" in page.texts(".node.root text")
    assert [row["live"] for row in page.show(view="space").rows("#generations")] == [
        row["live_bytes"] for row in new.json("regions")["generations"]]
    assert page.show(view="strings").rows("#strings")[0]["wasted"] == new.json("strings")["duplicates"][0]["wasted"]


def cpu_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))


def assert_comes_to_rest(pid):
    def rests():
        before = cpu_ticks(pid)
        time.sleep(0.2)
        return cpu_ticks(pid) - before < 5
    wait_until(rests)


def test_sql_is_read_only_and_can_be_cancelled(page, heap, tmp_path):
    def run(query):
        page.show(view="sql", query=query)
        wait_until(lambda: "Running" not in page.text("#outcome"))

    query = "SELECT type, count(*) AS many FROM objects GROUP BY type ORDER BY many DESC, type LIMIT 5"
    run(query)
    assert [(row["c0"], int(row["c1"])) for row in page.rows("#result")] == heap.sql(query)
    run("SELECT * FROM objects")
    assert "The first 1,000 rows" in page.text("#outcome")
    for query in ("DELETE FROM objects", "CREATE TABLE mine(a)", f"ATTACH '{tmp_path}/made' AS other",
                  f"VACUUM INTO '{tmp_path}/made'", "PRAGMA temp_store", "SELECT 1; SELECT 2"):
        run(query)
        assert "The query" in page.text(".failure")
    assert list(tmp_path.iterdir()) == []

    for leave in (lambda: page.click("#cancel"), lambda: page.follow("Types")):
        before = cpu_ticks(page.pid)
        page.show(view="sql").show(view="sql", query=ENDLESS)
        wait_until(lambda: cpu_ticks(page.pid) > before + 10)
        assert asked(page.address, "heap/paths", subject="Shop.Link")["count"] == 50_000
        leave()
        assert_comes_to_rest(page.pid)
        assert page.texts(".failure") in ([], ["The query was cancelled."])


def test_strings_and_types_stay_text(page):
    query = "SELECT address, text(address) FROM objects WHERE text(address) LIKE '</script>%2'"
    page.show(view="sql").press("textarea", Keys.CONTROL + "a", query, Keys.CONTROL + Keys.ENTER)
    wait_until(lambda: page.all("#result a"))
    page.click("#result a")
    assert page.text("#text") == "</script><img src=x onerror=document.title='run'>\\u202e2"
    page.assert_is_sound()
    page.show(view="types", type="List<Place>").click("#types a")
    assert "List<Place>" in page.text(".subject")
    page.follow("What holds them")
    assert "List<Place>" in page.text(".node.goal")
    for view in page.views():
        page.show(view=view).assert_is_sound()


def test_a_core_has_merged_stacks_and_a_lock_graph(browser, tmp_path):
    with troubled(RUNTIMES[-1], "locks", "deadlock=monitor") as target:
        dump = captured(RUNTIMES[-1], target.pid, tmp_path / "core")
    [deadlock] = dump.findings()
    groups = {}
    for thread in dump.json("threads")["threads"]:
        groups.setdefault(thread["group"], set()).add(thread["os_id"])
    with page_of(browser, dump.target, *dump.options) as page:
        page.show().click("[data-kind=deadlock] a")
        assert len(page.all(".graph:first-child .edge.deadlock")) == len(page.all(".edge.deadlock")) == 4
        assert {"Bank.Deadlocks.Savings", "Bank.Deadlocks.Checking", "3 threads"} <= set(page.texts(".node text"))
        page.click(f".graph a[href*='threads={deadlock['thread_ids'][0]}'] rect")
        assert "waiting for the monitor of Bank.Deadlocks" in page.text(".stack .warning")
        page.follow("Show all threads")
        shown = [set(map(int, each.get_attribute("data-threads").split())) for each in page.all(".stack")]
        assert sorted(shown, key=min) == sorted(groups.values(), key=min) and max(map(len, shown)) >= 3
        page.show(view="locks").click(".graph .root rect")
        assert "Bank.Account" in page.text(".subject")
        page.assert_is_sound()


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
                page.click("#take")
                wait_until(lambda: page.text("#take").endswith("again") and page.all(part))
            assert {row["name"]: row for row in page.rows("#changes")}["Warehouse.Line"]["count"] > 0
            page.show(view="stacks").click("#take")
            wait_until(lambda: any("packer-1" in text for text in page.texts(".stack h2")))
            page.assert_is_sound()
        wait_until(lambda: leftovers(target.pid) == IDLE_AGENT)
        assert all_children(target.pid) == [] and stopped_threads(target.pid) == 0
        assert finish(target)[0] == 0
    report = Recording(out).report("--metric", "exceptions")
    assert report["recording"]["complete"] and report["total"] > 0


def test_the_recording_stays_when_the_process_ends(browser, newest, out):
    with ready(newest, WAREHOUSE) as target, page_of(browser, target.pid, "--exceptions", "-o", out) as page:
        page.show(view="functions")
        wait_until(lambda: page.all("#functions"))
        finish(target)
        wait_until(lambda: page.text("#live") == "The process has ended.")
        wait_until(lambda: page.value("#totals") == Recording(out).report()["total"])
        page.show(view="types").click("#take")
        wait_until(lambda: page.texts(".failure") == [f"Process {target.pid} has ended."])


@pytest.mark.root
def test_live_as_an_ordinary_user_with_a_time_limit(public):
    with contextlib.ExitStack() as stack:
        target = stack.enter_context(ready(*AS_NOBODY, public / "runtime/dotnet", public / "heaps/Heaps.dll", "store"))
        address, process = stack.enter_context(
            viewer(public / "clrscope", target.pid, "-d", "500ms", user=65534, group=65534, extra_groups=[]))
        asked(address, "live/snapshot", values=1)
        assert asked(address, "heap/paths", subject="Shop.Order")["count"] == 1000
        wait_until(lambda: "has ended after 500 ms" in (asked(address, "about")["live"]["ended"] or ""))
        assert leftovers(target.pid) == IDLE_AGENT
        process.send_signal(signal.SIGTSTP)
        wait_until(lambda: stopped_threads(process.pid) > 0)
        assert ask(target) == "done\n"
        process.send_signal(signal.SIGCONT)
