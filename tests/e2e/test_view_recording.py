"""The page shows of a recording what `report --json` and `export` say."""
import collections

import pytest
from harness import WAREHOUSE, Recording, clrscope, kinds_of, weight_of
from pages import asked, page_of, settle
from selenium.webdriver import ActionChains, Keys
from stored import stored

METRICS = ["cpu", "wall", "alloc", "live", "nativemem", "stalls", "locks", "exceptions", "calls", "calltime", "gc",
           "jit"]
WITHOUT_SITES = {"cpu", "wall", "stalls", "calls", "calltime", "jit"}
LABEL = "Warehouse.Dispatcher.PrintLabel"


@pytest.fixture(scope="module")
def whole():
    return stored("warehouse")


@pytest.fixture(scope="module")
def page(browser, whole):
    with page_of(browser, whole.path) as opened:
        yield opened


def plain(frames):
    return [frame.removesuffix("_[i]") for frame in frames]


def weights(rows):
    return collections.Counter((row["module"], row["self"], row["total"]) for row in rows)


def paths_in(tree):
    """Each node's frames from the root of the picture, with its total."""
    paths = [()]
    for parent, function, *_ in tree["nodes"][1:]:
        paths.append((*paths[parent], tree["functions"][function]["name"]))
    totals = collections.Counter()
    for path, node in zip(paths, tree["nodes"]):
        totals[path] += node[3]
    return totals


@pytest.mark.parametrize("metric", METRICS)
def test_each_metric_has_the_figures_of_the_report(page, whole, metric):
    report = whole.report("--metric", metric)
    assert report["total"] > 0
    rows = page.show(view="functions", metric=metric).rows("#functions")
    assert page.value("#totals") == report["total"]
    assert f"{report['lost']:,} lost · {report['truncated']:,} truncated" in page.text("#totals")
    assert weights(rows) == weights(report["functions"][:100]) and page.count("functions") == len(report["functions"])
    assert rows[0]["name"][:100] == report["functions"][0]["name"][:100]
    assert page.show(view="flame", metric=metric).value("#frame") == report["total"]
    threads = page.show(view="details", metric=metric).rows("#threads")
    assert [row["total"] for row in threads] == sorted((each["total"] for each in report["threads"]), reverse=True)
    if metric not in WITHOUT_SITES:
        assert [row["total"] for row in page.rows("#sites")[:15]] == [
            each["total"] for each in report["sites"][:15] if metric != "gc"]
    page.assert_is_sound()


@pytest.mark.parametrize("leaves", ["", "1"])
@pytest.mark.parametrize("metric", ["wall", "alloc"])
def test_trees_in_both_directions_agree_with_the_folded_stacks(page, whole, metric, leaves):
    truth = collections.Counter()
    for frames, weight in whole.stacks("--metric", metric):
        frames = plain(frames[::-1] if leaves else frames)
        for depth in range(len(frames) + 1):
            truth[tuple(frames[:depth])] += weight
    flame = paths_in(asked(page.address, "recording/flame", metric=metric, leaves=leaves))
    assert flame == {path: truth[path] for path in flame}
    assert {path for path, weight in truth.items() if weight > truth[()] / 1000} <= set(flame)

    page.show(view="tree", metric=metric, leaves=leaves, trunks=1)
    path, shown = [], collections.Counter()
    levels = page.driver.execute_script("""return [...document.querySelectorAll("#tree tbody tr")]
        .map(row => [Number(row.ariaLevel), row.querySelector("a").title])""")
    for (level, name), row in zip(levels, page.rows("#tree")):
        path[level - 1:] = [name]
        shown[tuple(path)] += row["total"]
    assert len(shown) > 3 and shown == {path: truth[path] for path in shown}


def test_findings_lead_and_link_to_their_evidence(page, whole):
    kinds = kinds_of(whole.report())
    assert [each.get_attribute("data-kind") for each in page.show().all(".findings [data-kind]")] == kinds
    for kind in set(kinds):
        assert "`" not in page.show().text(f"[data-kind={kind}]")
        page.click(f"[data-kind={kind}] .evidence a")
        assert page.state()["view"] != "overview" and page.all(".empty") == []
        page.assert_is_sound()
    page.show().click("[data-kind=lock-contention] .evidence a")
    assert page.rows("#sites")[0]["function"] == "Warehouse.Stock.Take"
    assert "saver" in page.text("#sites [data-column='holders.0.name']")
    owner = whole.report("--metric", "locks")["sites"][0]["holders_were"][0]
    page.click("#sites .owner a")
    assert page.text(".subject").strip() == owner["function"] == "Warehouse.Stock.Save"
    assert page.text(".source [aria-current] [data-column=line]") == str(owner["line"])

    page.show().click("[data-kind=stalls] .evidence a")
    longest = max(whole.report("--metric", "stalls")["stalls"], key=lambda each: each["duration_seconds"])
    page.follow(f"Stall {longest['number']}")
    assert page.value("#frame") == pytest.approx(whole.report("--stall", longest["number"])["total"], abs=10)


def test_a_range_and_a_thread_filter_every_view(page, whole):
    brush = page.show(view="timeline").find(".brush")
    for name in ("cpu", "gc", "alloc", "stalls", "locks", "exceptions"):
        assert page.value(f"[data-series={name}]") == whole.report("--metric", name)["total"]
    assert page.all("[data-series=heap] canvas")
    ActionChains(page.driver).move_to_element_with_offset(brush, -200, 0).click_and_hold() \
        .move_by_offset(500, 0).release().perform()
    settle(page.driver)
    lane = f"[data-thread='{next(each['tid'] for each in whole.report()['threads'] if each['name'] == 'packer-1')}']"
    assert "packer-1" in page.point_at(f"{lane} canvas") and " s to " in page.point_at("[data-series=cpu] .chart")
    page.click(f"{lane} canvas")
    state = page.state()
    duration = whole.report()["recording"]["duration_seconds"]
    assert float(state["to"]) - float(state["from"]) == pytest.approx(duration * 500 / brush.rect["width"], abs=0.02)
    options = ["--from", f"{state['from']}s", "--to", f"{state['to']}s", "--thread", "packer-1"]
    cpu, alloc = whole.report(*options), whole.report("--metric", "alloc", *options)
    assert 0 < cpu["total"] < whole.report()["total"] / 2

    page.follow("Flame graph")
    assert page.value("#frame") == cpu["total"]
    page.follow("Call tree")
    assert page.rows("#tree")[0]["total"] == max(row["total"] for row in cpu["hot_path"])
    page.follow("Functions")
    assert weights(page.rows("#functions")) == weights(cpu["functions"][:100])
    page.follow("Allocation graph")
    assert sum(float(each.get_attribute("data-value")) for each in page.all("[data-place='0']")) == alloc["total"]
    page.follow("Sizes and ages")
    assert [row["total"] for row in page.rows("#sizes")] == [row["total"] for row in alloc["sizes"]]
    page.follow("GC regions")
    collected = whole.report("--metric", "gc", *options)["collections"]
    assert page.value("#collection") == collected[-1]["number"]
    page.click("#clear")
    assert page.value("#totals") == whole.report("--metric", "gc")["total"]


def test_callers_callees_and_source_lines(browser, newest, out):
    """The source files of a stored recording are not where it names them."""
    clrscope("run", "--alloc", "-o", out, "--", newest, WAREHOUSE, 1)
    truth = Recording(out).report("--function", LABEL)["function"]
    with page_of(browser, out) as page:
        page.show(view="functions", search="PrintLabel").driver.find_element("link text", LABEL).click()
        settle(page.driver)
        assert page.values("#function") == [truth["total"], truth["self"]]
        for side in ("callers", "callees"):
            assert [row["total"] for row in page.rows(f"#{side}")] == [row["total"] for row in truth[side][:12]] != []
        lines = {int(row["line"]): row for row in page.rows(".source") if row["total"]}
    assert {number: row["total"] for number, row in lines.items()} == {
        row["line"]: row["total"] for row in truth["lines"]}
    assert "text +=" in max(lines.values(), key=lambda row: row["total"])["text"]


def test_the_flame_graph_zooms_and_searches_by_mouse_and_keys(page, whole):
    stacks = whole.stacks("--metric", "alloc")
    page.show(view="flame", metric="alloc", mine=1, trunks=1)
    page.press(".flame canvas", *[Keys.DOWN] * 2)
    assert page.text("#frame .name a").startswith("Warehouse.Program.Main")
    weight = page.value("#frame")
    page.press(".flame canvas", Keys.ENTER)
    assert page.state()["focus"].count(".") == 1
    page.press("body", "/")
    page.press(None, "printlabel")
    assert page.value("#found") == weight_of(stacks, LABEL)
    page.reload()
    assert page.value("#frame") == weight and page.find("[name=search]").get_attribute("value") == "printlabel"

    canvas = page.find(".flame canvas")
    ActionChains(page.driver).move_to_element_with_offset(canvas, 0, 19 * 4 + 9 - canvas.rect["height"] // 2) \
        .click().perform()
    settle(page.driver)
    assert page.text("#frame .name a") == LABEL and page.state()["focus"].count(".") == 3
    page.back()
    assert page.value("#frame") == weight
    page.press("[name=search]", Keys.CONTROL + "a", Keys.DELETE)
    page.press(".flame canvas", Keys.ESCAPE, Keys.DOWN, "f")
    assert page.text(".subject").strip() == "Warehouse.Program.Repeat.Loop"


def test_the_call_tree_and_the_menu_follow_the_keys(page):
    count = len(page.show(view="tree", mine=1).rows("#tree"))
    page.press("#tree tbody tr", Keys.LEFT)
    assert len(page.rows("#tree")) < count
    page.press(None, Keys.RIGHT, Keys.DOWN)
    assert len(page.rows("#tree")) == count
    name = page.rows("#tree")[1]["name"]
    page.press(None, Keys.ENTER)
    assert page.text(".subject").strip() == name
    page.press("body", "]")
    assert page.state() == {"view": "timeline", "mine": "1", "metric": "cpu"}
    light = page.find("body").value_of_css_property("background-color")
    page.press("body", "t")
    assert page.state()["theme"] == "dark" and page.find("body").value_of_css_property("background-color") != light
    page.press("body", "?")
    assert page.find("dialog").is_displayed()
    page.press(None, Keys.ESCAPE)


def test_functions_are_sorted_and_told_apart(page, whole):
    functions = whole.report()["functions"]
    page.show(view="functions").click("#functions th:nth-child(2) button")
    assert [row["total"] for row in page.rows("#functions")] == sorted((row["total"] for row in functions),
                                                                       reverse=True)[:100]
    assert page.show(view="functions", search="start_thread").texts(".tag") == ["native"]
    inlined = next(row for row in whole.report("--metric", "alloc")["functions"] if row["inlined"] > 0)
    page.show(view="functions", metric="alloc", search=inlined["name"])
    assert any("inlined" in tag for tag in page.texts(".tag"))


def test_grouping_and_folding_keep_the_total(page, whole):
    report = whole.report("--metric", "wall")
    stacks = whole.stacks("--metric", "wall")

    def shown(**state):
        rows = page.show(view="functions", metric="wall", functions_rows=10_000, **state).rows("#functions")
        assert sum(row["self"] for row in rows) == report["total"]
        return {row["name"]: row for row in rows}

    def through(start):
        return sum(weight for frames, weight in stacks if any(frame.startswith(start) for frame in frames))

    modules = shown(group="module")
    for name in ("Warehouse.dll", "libc.so.6", "System.Private.CoreLib.dll"):
        assert modules[name]["self"] == sum(row["self"] for row in report["functions"] if row["module"] == name)
    namespaces = shown(group="namespace")
    assert namespaces["Warehouse"]["total"] == through("Warehouse.") and "System.Threading" in namespaces
    # Nested types and local functions are no namespaces.
    assert [name for name in namespaces if name.startswith("Warehouse.")] == []

    mine = shown(mine=1)
    assert weights(mine.values()) == weights(whole.report("--metric", "wall", "--mine")["functions"])
    folded = shown(fold="System; lib*")
    assert not any(name.startswith("System.") and row["module"] != "" and row["total"] != row["self"]
                   for name, row in folded.items())
    assert folded["Warehouse.Stock.Save"]["self"] > 0.9 * mine["Warehouse.Stock.Save"]["total"]


def test_differences_between_ranges(page, whole):
    # Counted from the end, as the program can be slow to start.
    middle = round(whole.report()["recording"]["duration_seconds"] - 1.5, 2)
    page.show(view="flame", metric="exceptions", to=middle).click("#compare-self")
    assert page.values("#frame")[1] == 0
    page.show(**{**page.state(), "from": middle, "to": "", "scale": ""})
    before, after = (whole.report("--metric", "exceptions", end, f"{middle}s")["total"] for end in ("--to", "--from"))
    assert page.values("#frame") == [after, after - before]


def test_memory_views(page, whole):
    alloc, live, collected = (whole.report("--metric", metric) for metric in ("alloc", "live", "gc"))
    page.show(view="flows", mine=1)
    types = {each.get_attribute("data-name"): float(each.get_attribute("data-value"))
             for each in page.all("[data-place='0']")}
    assert all(types[f"[type] {row['name']}"] == row["total"] for row in alloc["types"][:3])
    assert page.all(f"[data-name='{LABEL}']") and page.all(".flows path")
    page.press("[name=type]", "system.byte[]")
    assert float(page.find("[data-place='0']").get_attribute("data-value")) == types["[type] System.Byte[]"]
    ages = [row["total"] for row in page.show(view="histograms").rows("#ages")]
    assert ages == [*live["lifetimes"]["died_by_age"], live["lifetimes"]["alive"], live["lifetimes"]["unjudged"]]

    page.show(view="regions").press("[name=index]", Keys.HOME, Keys.RIGHT, Keys.RIGHT)
    third = whole.report("--collection", collected["collections"][2]["number"])["collection"]
    assert page.value("#collection") == third["number"] and page.state()["index"] == "2"
    assert {row["name"]: row["used"] for row in page.rows("#generations")} == {
        name: own["used"] for name, own in third["generations"].items() if own["regions"]}
    page.press(".map canvas", Keys.RIGHT)
    assert page.text(".map .readout").startswith(third["regions"][0]["start"])


def test_empty_and_error_states(page, browser, sample):
    assert "No exception was thrown" in page.show(view="flame", metric="exceptions", thread="saver").text(".empty")
    assert "No thread matches 'nobody'" in page.show(view="tree", thread="nobody").text(".failure")
    assert "'soon' is no number of seconds" in page.show(view="flame", to="soon").text(".failure")
    assert "has no view" in page.show(view="sql").text(".empty")
    with page_of(browser, sample.path) as other:
        assert "Record with --gc" in other.show(view="regions").text(".empty")
        gone = browser.current_window_handle
        browser.switch_to.new_window("tab")
    browser.close()
    browser.switch_to.window(gone)
    other.follow("Flame graph")
    assert "no longer answers" in other.text(".failure")


def test_names_stay_text_in_every_view(browser, sample):
    with page_of(browser, sample.path) as page:
        for view in page.show().views():
            page.show(view=view, search="onerror").assert_is_sound()
        page.show(view="functions", search="onerror").click("#functions a")
        assert "</script><img src=x" in page.text(".subject")
        assert any(name.startswith("</script><img") for name in page.show(view="timeline").texts(".lane.thread a"))
        page.assert_is_sound()
