"""A seeded walk through views and selections. Each screen has the figures of the matching command."""
import collections
import functools
import json
import random

import pytest
from conftest import RUNTIMES
from dumps import core_for_every_view
from harness import FULL, clrscope
from pages import page_of, settle
from stored import stored

STEPS = 80 if FULL else 5
SEED = 21
CONTROLS = {
    "view": "nav a", "check": "main .toolbar input[type=checkbox]", "option": "main select option",
    "table": "main :is(th button, .more, .pager button[aria-disabled=false])"}
CLICK = """const [selector, chance] = arguments;
    const all = [...document.querySelectorAll(selector)]
        .filter(each => (each.closest("select") ?? each).checkVisibility());
    const chosen = all[Math.floor(chance * all.length)];
    if (chosen?.matches("option")) {
        chosen.selected = true;
        chosen.parentNode.dispatchEvent(new Event("change"));
    } else {
        chosen?.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true}));
    }
    return chosen?.textContent"""
GROUPED = ("group", "fold", "transforms", "scale")


@functools.cache
def answer(*command):
    return json.loads(clrscope(*command, "--json").stdout)


def click_any(page, chance, selector):
    text = page.driver.execute_script(CLICK, selector, chance.random())
    settle(page.driver)
    return text


def walk(page, seed, check, views, range_of=None):
    chance = random.Random(seed)
    page.show(view=chance.choice(views))
    for _ in range(STEPS):
        for kind in chance.sample([*CONTROLS, "range"], 3):
            if kind != "range":
                click_any(page, chance, CONTROLS[kind])
            elif range_of:
                page.show(**page.state() | range_of(chance))
        page.assert_is_sound()
        check(page)
        page.driver.execute_script("document.querySelector('.page')?.scrollTo(0, arguments[0])", chance.randrange(300))
        state, screen = page.state(), page.screen()
        page.reload()
        assert page.screen() == screen, state
        is_empty = page.values("#totals") == [0]
        link = click_any(page, chance, "main a[href]")
        if page.state() != state:
            page.assert_is_sound()
            assert is_empty or page.texts(".empty") == [] or page.state()["view"] == state["view"], (state, link)
            assert "has no frame in this selection" not in page.text("main"), (state, link)
            check(page)
            page.back()
            assert page.screen() == screen, (state, link)


def is_among(rows, truth):
    return not collections.Counter(rows) - collections.Counter(truth)


def options_of(page):
    """Those of `report` that mean what is selected."""
    state = page.state()
    metric = page.find("[name=metric]").get_attribute("value")
    options = ["--metric", metric]
    for name in ("thread", "endpoint", "speed", "trace", "from", "to"):
        if name in state:
            options += [f"--{name}", state[name] + ("s" if name in ("from", "to") else "")]
    return options + ["--physical"] * ("physical" in state)


def check_recording(path, page):
    state = page.state()
    view = state.get("view")
    if "request" in state or not page.all("[name=metric]"):
        return
    options = options_of(page)
    report = answer("report", path, *options)
    assert page.value("#totals") == report["total"], state
    is_plain = report["total"] > 0 and not any(name in state for name in (*GROUPED, "base"))
    if view == "functions" and is_plain and "search" not in state:
        functions = answer("report", path, *options, *["--mine"] * ("mine" in state))["functions"]
        assert page.count("functions") == len(functions), state
        assert is_among([(row["module"], row["self"], row["total"]) for row in page.rows("#functions")],
                        [(row["module"], row["self"], row["total"]) for row in functions]), state
    if view == "flame" and is_plain and "search" not in state:
        assert page.value("#frame") == report["total"], state
    if view == "function" and is_plain and "mine" not in state:
        rows = report["types" if page.text(".subject").startswith("[type]") else "functions"]
        assert page.values("#function") in [[row["total"], row.get("self", row["total"])] for row in rows], state
    for table, column in [("threads", "total"), ("types", "total"), ("endpoints", "total"), ("awaited", "total"),
                          ("stalls", "duration_seconds"), ("sizes", "total")]:
        if view in ("details", "endpoints") and page.all(f"table#{table}"):
            assert is_among([row[column] for row in page.rows(f"#{table}")], [row[column] for row in report[table]])


@pytest.mark.parametrize("name", ["warehouse", "shop"])
def test_through_a_recording(each_browser, name):
    path = stored(name).path

    def range_of(chance):
        start = chance.choice([0, round(chance.uniform(0, 2), 2)])
        return {"from": start or "", "to": chance.choice(["", round(start + chance.uniform(0.3, 1.2), 2)])}

    with page_of(each_browser, path) as page:
        walk(page, f"{SEED} {name} {each_browser.name}", functools.partial(check_recording, path),
             page.show().views(), range_of)


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return core_for_every_view(RUNTIMES[-1], tmp_path_factory.mktemp("walk"))


def check_core(core, page):
    state = page.state()
    view, subject = state.get("view"), state.get("subject")

    def of(group, command, *words):
        return answer(group, command, core.target, *words, *core.options)

    if view == "types":
        truth = of("heap", "stats", "--retained", *["--reachable"] * ("reachable" in state))
        assert (page.value("#heap-totals"), page.count("types")) == (truth["bytes"], len(truth["types"]))
        assert is_among([(row["name"], row["bytes"], row["retained"]) for row in page.rows("#types")],
                        [(row["name"], row["bytes"], row["retained"]) for row in truth["types"]])
    elif view == "objects":
        assert page.count("objects") == of("heap", "objects", subject)["count"]
    elif view == "object" and subject and page.values("#object"):
        assert page.value("#object") == of("heap", "inspect", subject)["retained"]
    elif view == "paths" and subject and not subject.startswith("0x"):
        assert page.value("#held") == of("heap", "why", subject)["bytes"]
    elif view == "strings":
        assert page.count("strings") == len(of("heap", "strings")["duplicates"])
    elif view == "stacks" and not {"threads", "mine"} & set(state):
        assert page.value("#thread-count") == len(of("dump", "threads")["threads"])
    elif view == "awaits":
        assert page.count("stacks") == len(of("dump", "async")["stacks"])
    elif view == "exceptions":
        assert page.count("exceptions") == len(of("dump", "exceptions")["exceptions"])
    elif view == "resident":
        assert page.value("#resident-total") == of("dump", "memory")["total"]


def test_through_a_core(each_browser, core):
    with page_of(each_browser, core.target, *core.options) as page:
        walk(page, f"{SEED} {each_browser.name}", functools.partial(check_core, core), page.show().views())
