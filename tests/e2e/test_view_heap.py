"""The page shows of snapshots what the `heap` commands say."""
import time
from pathlib import Path
from urllib.parse import urlencode

import pytest
from conftest import RUNTIMES
from harness import CLRSCOPE, ask, kinds_of, wait_until
from heaps import planted, snapshot
from pages import Page, asked, page_of, viewer
from selenium.webdriver import Keys
from stored import STORED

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


def test_findings_link_to_their_evidence(page, heaps):
    old, new = heaps
    kinds = kinds_of(new.json("findings")) + kinds_of(old.json("diff", new.target))
    assert [each.get_attribute("data-kind") for each in page.show().all(".findings [data-kind]")] == kinds
    for kind in set(kinds):
        assert "`" not in page.show().text(f"[data-kind={kind}]")
        page.click(f"[data-kind={kind}] .evidence a")
        assert page.state()["view"] != "overview" and page.all(".empty") == []
        page.assert_is_sound()
    page.show().click("[data-kind=timer-leak] .evidence a[href*='view=paths']")
    assert any("Timer" in text for text in page.texts(".graph .node"))


def test_types_and_their_objects(page, heap):
    truth = heap.types("--retained")
    rows = page.show(view="types").rows("#types")
    assert page.value("#heap-totals") == heap.json("stats")["bytes"] and len(rows) == 100
    for row in rows:
        assert row == {name: truth[row["name"]][name] for name in row}
    page.click("#types th:nth-child(3) button")
    assert page.rows("#types")[0]["retained"] == max(row["retained"] for row in truth.values())
    page.press("[name=types_search]", "shop.order")
    page.follow("Shop.Order")
    assert [row["retained"] for row in page.rows("#objects")[:25]] == [
        row["retained"] for row in heap.json("objects", "Shop.Order")["objects"]]


def test_the_treemap_has_the_dominators_in_proportion(page, heap):
    truth = heap.json("dominators")
    assert page.show(view="treemap").value("#tile") == truth["bytes"]
    tiles = {float(each.get_attribute("data-value")): each for each in page.all(".treemap a")[:3]}
    assert list(tiles) == [row["retained"] for row in truth["dominators"][:3]]
    room = page.find(".treemap").rect
    for retained, tile in tiles.items():
        assert tile.rect["width"] * tile.rect["height"] / room["width"] / room["height"] == pytest.approx(
            retained / truth["bytes"], abs=0.02)
    assert "object" in page.point_at(".treemap a") and page.value("#tile") == truth["bytes"]
    page.press(".treemap a", Keys.ENTER)
    link = page.find("#tile a").get_attribute("href")
    page.point_at(".treemap a:last-child")
    assert page.find("#tile a").get_attribute("href") == link and truth["dominators"][0]["address"] in link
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
    fields = {row["name"]: row["text"].strip() for row in page.rows("#fields")}
    assert list(fields) == [each["name"] for each in inside["members"]]
    assert page.value("#object") == inside["retained"]
    assert fields["Status"] == ("New", "Paid", "Packed", "Shipped")[inside["fields"]["id"] % 4]
    assert fields["Serial"] == str(2**64 - 1) and fields["Total"] == inside["fields"]["Total"]
    page.follow("Shop.Customer")
    assert "customer " in page.text("#fields q") and "Shop.Order" in page.text("#referrers")
    assert len(page.show(view="object", subject="Dictionary<int, Order>").rows("#items")) == 100
    page.click("#items th button")
    page.click("#items th button")
    assert page.count("items") == 1000 and page.rows("#items")[0]["key.text"].strip() == "999"
    page.show(view="statics", statics_search="Shop.Store.Orders")
    assert "Count = 1" in page.text("#statics [data-column='value.text']")
    assert "no object at 0x10" in page.show(view="object", subject="0x10").text(".failure")


def test_comparison_regions_and_strings(page, heaps):
    old, new = heaps
    truth = old.json("diff", new.target)
    assert page.show(view="comparison").value("#growth") == truth["bytes"]
    rows = {row["name"]: row for row in page.rows("#changes")}
    assert rows["Shop.Visit"]["count"] == 30_000 and "Shop.Store.Visits" in page.texts(".node.root text")
    assert [row["live_bytes"] for row in page.show(view="space").rows("#generations")] == [
        row["live_bytes"] for row in new.json("regions")["generations"]]
    duplicates = new.json("strings")["duplicates"]
    assert page.show(view="strings").rows("#strings")[0]["wasted"] == duplicates[0]["wasted"]
    last = page.show(view="strings", strings_sort="wasted", strings_rows=1).rows("#strings")
    assert [row["wasted"] for row in last] == [duplicates[-1]["wasted"]] and page.count("strings") == len(duplicates)


def test_a_newer_baseline_is_warned_of(browser, heap):
    with page_of(browser, STORED / "store.clrheap", "--baseline", heap.target) as page:
        assert "swapped" in page.show().text("[data-kind=newer-baseline]")


def cpu_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))


def assert_comes_to_rest(pid):
    def rests():
        before = cpu_ticks(pid)
        time.sleep(0.2)
        return cpu_ticks(pid) - before < 5
    wait_until(rests)


def test_sql_is_read_only_and_can_be_cancelled(page, heap, tmp_path):
    def run(query, **state):
        page.show(view="sql", query=query, **state)

    query = "SELECT type, count(*) AS many FROM objects GROUP BY type ORDER BY many DESC, type LIMIT 5"
    run(query)
    assert [(row["0"], int(row["1"])) for row in page.rows("#result")] == heap.sql(query)
    run("SELECT size FROM objects")
    assert "more than 10,000 rows" in page.text(".count")
    page.click("#result th button")
    assert [(int(page.rows("#result")[0]["0"]), page.count("result"))] == heap.sql(
        "SELECT max(size), count(*) FROM objects")
    page.press("textarea", " -- not run yet")
    page.reload()
    assert page.find("textarea").get_attribute("value") == "SELECT size FROM objects -- not run yet"
    for query in ("DELETE FROM objects", "CREATE TABLE mine(a)", f"ATTACH '{tmp_path}/made' AS other",
                  f"VACUUM INTO '{tmp_path}/made'", "PRAGMA temp_store", "SELECT 1; SELECT 2"):
        run(query)
        assert "The query" in page.text(".failure")
    assert list(tmp_path.iterdir()) == []

    for leave in (lambda: page.click("#cancel"), lambda: page.follow("Types")):
        before = cpu_ticks(page.pid)
        page.show(view="sql").driver.get(f"{page.address}#{urlencode({'view': 'sql', 'query': ENDLESS})}")
        wait_until(lambda: cpu_ticks(page.pid) > before + 10)
        assert asked(page.address, "heap/paths", subject="Shop.Link")["count"] == 50_000
        leave()
        assert_comes_to_rest(page.pid)
        assert page.texts(".failure") in ([], ["The query was cancelled."])


def test_strings_and_types_stay_text(page):
    query = "SELECT address, text(address) FROM objects WHERE text(address) LIKE '</script>%2'"
    page.show(view="sql").press("textarea", Keys.CONTROL + "a", query, Keys.CONTROL + Keys.ENTER)
    page.click("#result a")
    assert page.text("#text") == "</script><img src=x onerror=document.title='run'>\\u202e2"
    page.assert_is_sound()
    page.show(view="types", types_search="List<Place>").click("#types a")
    assert "List<Place>" in page.text(".subject")
    page.click("#of-type a")
    assert "List<Place>" in page.text(".node.goal")
    for view in page.views():
        page.show(view=view).assert_is_sound()
