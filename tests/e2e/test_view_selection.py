"""One selection holds for every view of the page, and its tools lead to the answer."""
import itertools
import json

import pytest
from harness import clrscope, weight_of
from pages import page_of
from selenium.webdriver import Keys
from stored import stored

LABEL = "Warehouse.Dispatcher.PrintLabel"


@pytest.fixture(scope="module")
def whole():
    return stored("warehouse")


@pytest.fixture(scope="module")
def page(browser, whole):
    with page_of(browser, whole.path) as opened:
        yield opened


def test_a_range_has_only_its_stalls(page, whole):
    stalls = whole.report("--metric", "stalls")["stalls"]
    last = max(stalls, key=lambda each: each["start_seconds"])
    middle = round(last["start_seconds"] + last["duration_seconds"] / 2, 3)
    [row] = page.show(view="details", metric="stalls", **{"from": middle}).rows("#stalls")
    assert len(stalls) > 1 and row["number"] == last["number"]
    assert row["duration_seconds"] == pytest.approx(last["duration_seconds"] / 2, abs=0.001)
    [told] = whole.report("--metric", "stalls", "--from", f"{middle}s")["stalls"]
    assert (told["number"], told["duration_seconds"]) == (row["number"], row["duration_seconds"])


def test_a_selection_goes_along_and_a_zoom_does_not(browser):
    selection = {"endpoint": "GET /spiky/{id}", "speed": "rest", "physical": "1", "to": "3"}
    with page_of(browser, stored("shop").path) as page:
        page.show(view="flame", search="Spiky", **selection).press(".flame canvas", Keys.ENTER)
        assert "focus" in page.state()
        page.choose("speed", "slowest")
        assert "focus" not in page.state() and page.state()["search"] == "Spiky"
        for title in page.texts("nav a"):
            page.follow(title)
            assert page.state().items() >= (selection | {"speed": "slowest"}).items()
        assert "search" not in page.state()


def test_the_comparison_of_a_selection_is_that_of_diff(browser):
    old, new = stored("version-old"), stored("version-slower")
    thread = max(new.report()["threads"], key=lambda each: each["total"])
    with page_of(browser, new.path, "--baseline", old.path) as page:
        for state, options in [({}, []), ({"from": 0.5, "to": 1.5}, ["--from", "0.5s", "--to", "1.5s"]),
                               ({"thread": thread["tid"]}, ["--thread", thread["name"]]), ({"mine": 1}, ["--mine"])]:
            truth = json.loads(clrscope("diff", old.path, new.path, "--json", *options).stdout)
            rows = page.show(view="functions", functions_rows=10_000, **state).rows("#functions")
            assert sorted((row["self_change.0"], row["total_change.0"]) for row in rows) == sorted(
                (row["change"], row["total"]["change"]) for row in truth["functions"])
            page.follow("Overview")
            assert page.values("#comparison .bars") == [truth["total"]["old"], truth["total"]["new"]]
        assert "another program" not in page.text("#baseline-warnings")


def test_a_baseline_that_is_newer_or_of_another_program_is_warned_of(browser, whole):
    first, second = sorted([whole, stored("names")], key=lambda each: each.report()["recording"]["unix_start_seconds"])
    with page_of(browser, first.path, "--baseline", second.path) as page:
        warnings = page.show().text("#baseline-warnings")
        assert "another program" in warnings and "swapped" in warnings
        page.show(view="flame").click("#stop-comparing")
        assert page.values("#frame") == [first.report()["total"]] and page.text("#baseline-warnings") == ""


def test_search_goes_from_match_to_match(page, whole):
    stacks = whole.stacks("--metric", "wall")
    name = "System.Threading.Thread.Sleep"
    page.show(view="tree", metric="wall", search=name)
    count, weights = int(page.text("#match").split()[-1]), []
    for _ in range(count):
        assert page.text("#tree [aria-selected=true] mark").startswith(name)
        weights.append(page.value("#frame"))
        page.press("[name=search]", Keys.ENTER)
    assert count > 2 and weights == sorted(weights, reverse=True)
    assert sum(weights) == page.value("#found") == sum(
        weight for frames, weight in stacks if any(name in frame for frame in frames))


def test_a_trunk_is_collapsed_until_it_is_opened(browser):
    with page_of(browser, stored("shop").path) as page:
        def depths():
            return [int(row.get_attribute("aria-level")) for row in page.all("#tree tbody tr")]

        page.show(view="tree", physical=1, trunks=1)
        whole = depths()
        page.show(view="tree", physical=1)
        first = next(index for index, row in enumerate(page.rows("#tree")) if "collapsed" in row["name"])
        frames, before = int(page.text(".collapsed").split()[0]), depths()
        page.click(".collapsed")
        after = depths()
        # A trunk is the heaviest child of each row, and so the first. The light branches of its frames follow it.
        trunk = list(range(before[first], before[first] + frames + 1))
        assert after[first:first + frames + 1] == whole[first:first + frames + 1] == trunk
        below = itertools.takewhile(lambda depth: depth > trunk[0], whole[first + frames + 1:])
        branches = sum(depth <= trunk[-1] for depth in below)
        assert len(after) == len(before) + frames - 1 + branches


def test_transforms(page, whole):
    stacks = whole.stacks("--metric", "alloc")
    total, through = sum(weight for _, weight in stacks), weight_of(stacks, LABEL)

    def functions_after(kind):
        page.show(view="tree", metric="alloc", search=LABEL).click(f"[data-transform={kind}]")
        page.press("[name=search]", Keys.CONTROL + "a", Keys.DELETE)
        page.follow("Functions")
        return {row["name"]: row["total"] for row in page.rows("#functions")}

    focused = functions_after("focus")
    assert focused[LABEL] == page.value("#in-stacks") == through and "Warehouse.Program.Repeat.Loop" not in focused
    assert LABEL not in functions_after("drop") and page.value("#in-stacks") == total - through
    assert LABEL not in functions_after("merge") and page.all("#in-stacks") == []
    page.click(".chip")
    assert LABEL in [row["name"] for row in page.rows("#functions")]


def test_back_and_reload_keep_the_rows_and_the_scroll_position(page):
    page.show(view="functions", metric="wall").click(".more")
    page.driver.execute_script("document.querySelector('.page').scrollTop = 900")
    screen = page.screen()
    assert len(page.rows("#functions")) > 100 and 900 in screen[2]
    page.reload()
    assert page.screen() == screen
    page.follow("Timeline")
    page.back()
    assert page.screen() == screen
