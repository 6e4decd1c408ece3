"""Values are shown as the program itself prints them."""
import json
import re

import pytest
from conftest import RUNTIMES
from harness import ask
from heaps import core, planted, snapshot

# Where a debugger says more than ToString does, or says it in a form of its own.
SHOWN = {"Link": '"http://example.invalid/a?b=1"', "Word": '"two"', "Moment": "2024-05-06T01:08:09-03:30",
         "Day": "2024-02-29", "Since": "2024-02-29", "Kind": r"typeof\(System.Collections.Generic.List<Shelf>\)",
         "Done": "Status = RanToCompletion, Result = Good", "Pending": "Status = WaitingForActivation",
         "Failed": 'Status = Faulted, Exception = System.TimeoutException "late"', "Function": "Shop.Shelf.Twice",
         "Method": r"Shop.Shelf.Dust on 0x\w+ Shop.Shelf", "Event": r"Count = 3 \{ Shop.Shelf.Dust on .*",
         "Builder": '"a-bcx{40}"', "Name": '"first"'}


def take(version, folder):
    with planted(version) as target:
        truth = json.loads(ask(target, "values"))
        return snapshot(target.pid, folder / "heap", "--values"), truth, target.pid


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    return take(RUNTIMES[-1], tmp_path_factory.mktemp("values"))


@pytest.fixture
def heap(taken):
    return taken[0]


def entries_of(member):
    """As ToString gives them. A struct has its fields first."""
    items = [each for each in member.get("members", []) if each["name"].startswith("[")]
    assert member["count"] == len(items)
    is_list = [each["name"] for each in items] == [f"[{index}]" for index in range(len(items))]
    return [(each["display"] if is_list else f"{each['name'][:-1]}, {each['display']}]").replace('"', "")
            for each in items]


def check_statics(heap, truth, pid):
    answer = heap.json("statics", "Values", "--depth", 2, "-n", 999)
    shared, of_thread = answer["types"]
    assert not answer["findings"]
    assert (shared["thread"], shared["initialized"], of_thread["thread"]) == (None, True, pid)
    members = {each["name"]: each for each in shared["members"] + of_thread["members"]}
    del truth["Shelf"]
    for name, expected in truth.items():
        if name in SHOWN:
            assert re.fullmatch(SHOWN[name].replace("?", r"\?"), members[name]["display"]), name
        else:
            assert (entries_of(members[name]) if isinstance(expected, list) else members[name]["display"]) == expected
    assert (shared["fields"]["Negative"], of_thread["fields"]["Depth"]) == (-1, 9)
    sizes = {each["name"]: each["fields"]["Size"] for each in heap.json("statics", "PerType")["types"]}
    assert sizes == {"Shop.PerType<decimal>": 17, "Shop.PerType<string>": 9}
    assert not heap.json("statics", "Untouched")["types"][0]["initialized"]


@pytest.mark.also_on(8, 11)
def test_static_fields_of_every_kind(runtime, taken, tmp_path):
    heap, truth, pid = taken if runtime == RUNTIMES[-1] else take(runtime, tmp_path)
    check_statics(heap, dict(truth), pid)


@pytest.mark.slow
def test_the_same_in_a_core(runtime, tmp_path):
    with planted(runtime) as target:
        truth = json.loads(ask(target, "values"))
        check_statics(core(runtime, target.pid, tmp_path / "core"), truth, target.pid)


def test_fields_inline_arrays_and_depth(heap):
    shelf = heap.json("inspect", "Values.Shelf", "--depth", 2)
    shown = {each["name"]: each["display"] for each in shelf["members"]}
    assert (shown["Grade"], shown["Maybe"], shown["Numbers"]) == ("Good", "Poor", "Length = 3 { 0, -2, 0 }")
    assert shown["Pairs"] == 'Length = 3 { (0, null), (0, null), (7, "seven") }'
    assert shown["Marks"] == 'Count = 1 { ["a.b"] = Good }'
    assert (shelf["fields"]["Pairs[2].Item1"], shelf["fields"]["Next"]["fields"]["Grade"]) == (7, 0)
    assert "fields" not in heap.json("inspect", "Values.Shelf")["fields"]["Next"]


@pytest.mark.parametrize("words, shown", [
    (["Shelf", "Next.Grade"], "Fair"), (["Shop.Shelf.Pairs[2].Item2"], '"seven"'), (["Shelf", "maybe"], "Poor"),
    (["Values.Shelf", 'Marks["a.b"]'], "Good"), (["Values.Concurrent[k37]"], "37"), (["Values.Some"], "-5"),
    (["Values.FixedList", "[2]"], "74"), (["Values.Queue.Count"], "120"), (["Shelf.Next.Next"], "null")], ids=str)
def test_paths(heap, words, shown):
    assert heap.json("inspect", *words)["display"] == shown


@pytest.mark.parametrize("words, message", [
    (["inspect", "Shelf.Grde"], "Shop.Shelf has no field 'Grde'. The nearest names are Grade,"),
    (["inspect", "Shelf", "Next.Next.Grade"], "Next.Next is null"), (["inspect", "Values.Set[999]"], "no item [999]"),
    (["statics", "Nothing"], "no type 'Nothing'"),
    (["sql", "select field(address, 'Next.Grde') from objects"], "field 'Grde'. The nearest names are Grade,"),
    (["sql", "select field(address, 'Content') from objects where type = 'Shelf'"], "Shop.Shelf has no field"),
    (["sql", "select * from fields where field = 'Grde'"], "The nearest names are Grade,"),
    (["sql", "select 1 from objects where type in ('Dictionary')"], "'Dictionary' is short for")], ids=str)
def test_wrong_names(heap, words, message):
    done = heap.run(*words, "--json", status=1)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize("condition", ["type = 'Shelf'", "type in ('Shelf', 'Nothing')", "size < 0 or 'Shelf' = type"])
def test_sql_reads_the_same(heap, condition):
    assert heap.sql("select field(address, 'Grade'), display(address, 'Grade'), field(address, 'Maybe'), "
                    f"field(address, 'Marks.Count'), field(address, 'Next.Grade') from objects where {condition} "
                    "order by 1") == [(0, "Fair", -1, 1, None), (7, "Good", -1, 1, 0)]
