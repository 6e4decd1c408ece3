"""The page shows of a core what the `dump` commands say."""
import pytest
from conftest import RUNTIMES
from dumps import core_for_every_view
from pages import page_of


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    return core_for_every_view(RUNTIMES[-1], tmp_path_factory.mktemp("view"))


@pytest.fixture(scope="module")
def page(browser, dump):
    with page_of(browser, dump.target, *dump.options) as opened:
        yield opened


def numbers(page, selector, attribute):
    return [each.get_attribute(attribute) for each in page.all(selector)]


def test_merged_stacks_and_the_lock_graph(page, dump):
    [deadlock] = [each for each in dump.findings() if each["kind"] == "deadlock"]
    groups = {}
    for thread in dump.json("threads")["threads"]:
        groups.setdefault(thread["group"], set()).add(thread["os_id"])
    page.show().click("[data-kind=deadlock] .evidence a")
    assert len(page.all(".graph:first-child .edge.deadlock")) == len(page.all(".edge.deadlock")) == 4
    assert {"Bank.Deadlocks.Savings", "Bank.Deadlocks.Checking", "3 threads"} <= set(page.texts(".node text"))
    awaited = [each["method"] for lock in dump.json("locks")["locks"] for each in lock["async_waiters"]]
    assert awaited and all(any(name in title for title in page.texts(".node title")) for name in awaited)
    page.click(f".graph a[href*='threads={deadlock['thread_ids'][0]}'] rect")
    assert "waiting for the monitor of Bank.Deadlocks" in page.text(".stack .warning")
    page.click(".chip")
    shown = [set(map(int, ids.split())) for ids in numbers(page, ".stack", "data-threads")]
    assert sorted(shown, key=min) == sorted(groups.values(), key=min) and max(map(len, shown)) >= 3
    page.show(view="locks").click(".graph .root rect")
    assert "Bank.Account" in page.text(".subject")
    page.assert_is_sound()


def test_awaits_and_their_locals(page, dump):
    stacks = dump.json("async")["stacks"]
    assert numbers(page.show(view="awaits"), ".stack", "data-count") == [str(each["count"]) for each in stacks]
    assert all(each["awaited"] in text for each, text in zip(stacks, page.texts(".stack")) if each["awaited"])
    truth = dump.json("async-locals")
    text = page.show(view="async-locals", tasks_rows=10_000).text("main")
    values = [local["value"] for each in truth["threads"] + truth["tasks"] for local in each["locals"]]
    assert values and all(value["address"] in text and (value["text"] or "") in text for value in values if value)


def test_exceptions_and_the_thread_pool(page, dump):
    exceptions = dump.json("exceptions")["exceptions"]
    page.show(view="exceptions")
    assert numbers(page, "[data-table=exceptions] .stack", "data-count") == [str(each["count"]) for each in exceptions]
    page.click("[data-table=exceptions] .stack a")
    assert exceptions[0]["type"] in page.text(".subject")
    timers = dump.json("threadpool")["timers"]
    assert sorted((row["callback"], row["count"]) for row in page.show(view="threadpool").rows("#timers")) == sorted(
        (each["callback"], each["count"]) for each in timers) != []


def test_variables(page, dump):
    def own_variables(thread):
        return [each for frame in thread["frames"] if frame["mine"] for each in frame["arguments"] + frame["locals"]
                if each["display"]]

    thread = max(dump.json("frames")["threads"], key=lambda each: len(own_variables(each)))
    page.show(view="stacks", threads=thread["os_id"]).click(".stack a")
    lines = page.texts(".stack > .variable")
    assert len(own_variables(thread)) > 3
    for each in own_variables(thread):
        assert any(line.startswith(f"{each['name']} = {each['display']}") for line in lines), each


def test_every_view_works(page):
    for view in page.show().views():
        page.show(view=view).assert_is_sound()
