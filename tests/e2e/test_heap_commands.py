"""What each heap command says about a heap whose contents are known."""
import os
import stat

import pytest
from conftest import RUNTIMES
from harness import ask, clrscope, kinds_of
from heaps import Heap, planted, snapshot

ORDER_SIZE = 128


def payload_size(order):
    return 24 + 1000 + order


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    """Two snapshots of one heap, with and without values, and its secret."""
    folder = tmp_path_factory.mktemp("store")
    with planted(RUNTIMES[-1], "store", "roots", "garbage") as target:
        return (snapshot(target.pid, folder / "values", "--values"), snapshot(target.pid, folder / "plain"),
                f"hunter2-{target.pid}")


@pytest.fixture
def store(taken):
    return taken[0]


@pytest.fixture
def plain(taken):
    return taken[1]


def texts(value):
    """With each string in the place of its object."""
    if isinstance(value, dict):
        return value["text"] if "text" in value else {key: texts(inner) for key, inner in value.items()}
    return [texts(inner) for inner in value] if isinstance(value, list) else value


def test_a_snapshot_has_values_only_if_asked(taken):
    store, plain, secret = taken
    query = "select text(address) from objects where type = 'System.String' and text(address) like 'hunter2-_%'"
    assert store.sql(query) == [(secret,)]
    assert "Take one with --values" in plain.run("sql", query, status=1).stderr
    assert "holds no values" in plain.text("inspect", "Order")
    assert plain.json("inspect", "Order")["fields"]["Total"] == {"unknown": True}
    assert stat.S_IMODE(plain.target.stat().st_mode) == 0o600
    assert plain.target.stat().st_size < 2 * plain.json("stats")["objects"]
    assert sorted(os.listdir(plain.target.parent)) == ["plain", "values"]


def test_retained_sizes(plain):
    types = plain.types("--retained")
    orders = sum(ORDER_SIZE + payload_size(order) for order in range(1000))
    assert types["Shop.Order"]["retained"] == orders
    assert types["Shop.Link"]["retained"] == 50_000 * 24
    assert types["Shop.DeadPlain"]["retained"] == 0
    tops = {row["holder"]: row for row in plain.json("dominators")["dominators"]}
    [entries] = tops["static Shop.Store.Orders"]["children"]
    [under] = entries["children"]
    assert (under["holder"], under["count"], under["retained"]) == ("[].value", 1000, orders)
    assert (tops["static Shop.Store.chain"]["count"], tops["static Shop.Store.chain"]["children"]) == (50_000, [])
    listed = plain.json("objects", "Order", "-n", 3)
    assert listed["count"] == 1000
    assert [item["retained"] for item in listed["objects"]] == [ORDER_SIZE + payload_size(n) for n in (999, 998, 997)]
    [alone] = plain.json("dominators", listed["objects"][0]["address"])["dominators"]
    assert alone["retained"] == ORDER_SIZE + payload_size(999)


@pytest.mark.also_on(8, 9, 11)
def test_fields_and_roots_by_name(runtime, tmp_path):
    with planted(runtime, "store", "roots") as target:
        heap = snapshot(target.pid, tmp_path / "heap", "--values")
    fields = texts(heap.json("inspect", "Order")["fields"])
    assert (fields.pop("Customer")["type"], fields.pop("Payload")["length"]) == ("Shop.Customer", 1999)
    assert fields == {"id": 999, "Status": 3, "Total": "-12487.50", "Placed": "2026-11-24T13:05:09Z",
                      "Wait": "1.02:03:04.5000000", "Key": "01234567-89ab-cdef-0123-456789abcdef", "Place.Row": -999,
                      "Place.Height": 0.1, "Place.Label": "shelf", "Discount.hasValue": True, "Discount.value": 999,
                      "Mark": "é", "Serial": 2**64 - 1}
    expected = {"ByStatic": ("static", "Shop.Roots.plain", []),
                "ByGenericStatic": ("static", "Shop.Cache<Order>.Item", []),
                "ByStaticStruct": ("static", "Shop.Roots.inStruct", ["Item2"]),
                "ByThreadStatic": ("thread-static", "Shop.Roots.onThread", []),
                "ByGenericThreadStatic": ("thread-static", "Shop.Cache<Order>.OnThread", []),
                "ByStack": ("stack", "Shop.Roots.HoldOnThread", []),
                "ByInterior": ("stack", "Shop.Roots.HoldInside", []),
                "ByHandle": ("handle", "strong", []),
                "ByPin[]": ("handle", "pinned", []),
                "ByDependent": ("static", "Shop.Roots.plain", ["[dependent handle]"]),
                "Order": ("static", "Shop.Store.Orders", ["_entries", "[].value"])}
    for name, truth in expected.items():
        [path] = heap.json("why", name)["paths"]
        assert (path["root"]["kind"], path["root"]["name"], [step["field"] for step in path["steps"][1:]]) == truth
        assert path["root"]["interior"] == (name == "ByInterior")
    steps = [step["field"] for step in heap.json("why", "ByPlugin")["paths"][0]["steps"]]
    assert steps[1] == "[loader of its type]"
    assert steps[-1] == ("[]" if runtime.startswith("8") else "[static Plugin.Keeper.Kept]")

    def items(name):
        return texts(heap.json("inspect", name)["items"])
    assert items("Dictionary<string, Status>") == [{"key": "a", "value": 1}, {"key": "c", "value": 3}]
    assert items("List<Place>") == [{"Row": 1, "Height": 1.5, "Label": "one"},
                                    {"Row": 2, "Height": 2.5, "Label": "two"}]
    assert (items("Queue<ushort>"), items("Basket"), items("HashSet<sbyte>")) == ([2, 3, 4, 5], [7, 8, 9], [-1, 1])
    assert [item["type"] for item in items("Customer[,]")] == ["Shop.Customer"] * 2
    assert texts(heap.json("inspect", "Shop.Place")["fields"]) == {"Row": 3, "Height": 3.5, "Label": "boxed"}


def test_paths_to_one_object(plain):
    [(last,)] = plain.sql("select address from objects where type = 'Shop.Link' and retained = 24")
    [path] = plain.json("why", last)["paths"]
    assert [(step["field"], step["repeats"]) for step in path["steps"]] == [(None, 1), ("Next", 49_999)]
    assert "each from another through Next" in plain.text("why", "Link")
    customer = plain.json("objects", "Customer")["objects"][0]["address"]
    names = [path["root"]["name"] for path in plain.json("why", customer)["paths"]]
    assert names[0] == "Shop.Store.Customers" and "Shop.Store.Orders" in names and "strong" not in names
    dead = plain.json("objects", "DeadWeak")["objects"][0]["address"]
    assert "is dead" in plain.text("why", dead)
    assert "lies 8 bytes inside" in plain.run("inspect", hex(int(last, 16) + 8)).stderr


def test_sql(store):
    shipped = store.sql("select field(address, 'id'), retained from objects "
                        "where type = 'Shop.Order' and field(address, 'Status') = 3 order by retained desc")
    assert shipped == [(order, ORDER_SIZE + payload_size(order)) for order in range(999, 0, -4)]
    assert store.sql("select count(*) from objects join fields using (address) "
                     "where type = 'Shop.Order' and field = 'Status' and value = 3") == [(250,)]
    assert store.sql("select count(*) from objects where field(address, 'Customer.Name') = 'customer 7'") == [(100,)]
    assert store.sql("select r.field, count(*) from objects o join refs r on r.target = o.address "
                     "where o.type = 'Shop.Customer' and r.field not like '[%' group by 1") == [("Customer", 1000)]
    stats = store.json("stats")
    assert store.sql("select count(*), sum(size) from objects") == [(stats["objects"], stats["bytes"])]
    [(address, size)] = store.sql("select address, size from objects where type = 'Shop.ByStatic'")
    assert store.sql(f"select size from objects where address = {address}") == [(size,)]
    assert store.sql("select kind, count(*) from handles h where exists (select 1 from objects o where o.address = "
                     "h.address and type in ('Shop.ByHandle', 'Shop.DeadWeak')) group by 1") == [("strong", 800),
                                                                                                 ("weak", 100)]
    assert store.sql("select 1 where 0") == []


@pytest.mark.parametrize("query, message", [
    ("select nope from objects", "no such column: nope. The tables are objects(address, type, size"),
    ("delete from objects", "may not be modified"), ("select 1; select 2", "one SELECT"), ("", "one SELECT"),
    ("attach 'x' as y", "not authorized"), ("vacuum into 'x'", "one SELECT"), ("select abs(-1 << 63)", "overflow")])
def test_bad_queries(store, tmp_path, query, message):
    assert message in store.run("sql", query, status=1, cwd=tmp_path).stderr
    assert not os.listdir(tmp_path)


def test_regions_and_handles_add_up(plain):
    regions = plain.json("regions")
    for row in regions["regions"]:
        assert row["live_bytes"] + row["dead_bytes"] + row["free_bytes"] == row["size"] <= row["committed"]
    generations = {row["name"]: row for row in regions["generations"]}
    assert sum(row["live_objects"] for row in generations.values()) == plain.json("stats", "--reachable")["objects"]
    assert generations["frozen"]["live_objects"] > 100 and generations["frozen"]["dead_objects"] == 0
    assert sum(row["pinned_objects"] for row in generations.values()) >= 1
    handles = plain.json("handles")["handles"]
    assert sum((handle["dependent"] or {}).get("type") == "Shop.DeadDependent" for handle in handles) == 100


@pytest.mark.parametrize("command", [
    ["stats", "--retained", "-n", 999], ["objects", "*emitted*"], ["inspect", "*emitted*"], ["why", "*emitted*"],
    ["dominators"], ["strings"], ["regions"], ["handles"], ["verify"], ["findings"], ["inspect", "Place[]"],
    ["sql", "select text(address) from objects where text(address) like '%[2J%'"]], ids=lambda words: words[0])
def test_every_command_prints_plain_text_and_json(store, command):
    text = store.text(*command)
    assert text.count("\n") > 1 and all(letter >= " " or letter == "\n" for letter in text)
    assert store.json(*command) and store.text(*command, "--json").isascii()


def test_a_hostile_string_stays_whole(store):
    assert ("\x1b[2J\0😀 '); DROP\n1",) in store.sql("select text(address) from objects where length < 30")


@pytest.mark.also_on(8)
def test_each_planted_leak_is_found(runtime, tmp_path):
    with planted(runtime, "leaks") as target:
        heap = snapshot(target.pid, tmp_path / "heap")
        [worst, *_] = Heap(target.pid).json("strings")["duplicates"]
    assert (worst["text"], worst["count"], worst["wasted"]) == ("Kingdom of the Netherlands", 50_001, 50_000 * 74)
    found = heap.json("findings")["findings"]
    assert found[0]["kind"] == "blocked-finalizer"
    messages = {}
    for finding in found:
        messages[finding["kind"]] = messages.get(finding["kind"], "") + finding["message"]
    expected = {"blocked-finalizer": ["Thread.Sleep under Shop.Stuck.Finalize"],
                "event-handler-leak": ["Leaks.Ticker -> Ticked has 2,000", "-> Stopped", "2,000 of its subscribers"],
                "timer-leak": ["200 objects of Shop.Poller"],
                "duplicate-strings": ["50,001 times", "Leaks.Countries"],
                "sparse-arrays": ["Leaks.Reserved", "Leaks.Counters"],
                "fragmentation": ["large object heap"]}
    assert messages.keys() == expected.keys()
    for kind, parts in expected.items():
        assert all(part in messages[kind] for part in parts), messages[kind]
    assert {"Reserved" in each["message"]: "TrimExcess" in each["message"]
            for each in found if each["kind"] == "sparse-arrays"} == {True: True, False: False}
    assert "Healthy" not in messages["event-handler-leak"] and "Kingdom" not in messages["duplicate-strings"]


def test_a_store_with_every_kind_of_root_has_no_finding_but_its_plugin(plain):
    assert [each["kind"] for each in plain.json("findings")["findings"]] == ["load-context-leak"]


def test_diff_names_what_grew_and_who_holds_it(runtime, tmp_path):
    with planted(runtime, "store", "grow=10000") as target:
        old = snapshot(target.pid, tmp_path / "old")
        assert kinds_of(old.json("diff", target.pid)) == []
        ask(target, "grow=90000")
        ask(target, "collect")
        new = snapshot(target.pid, tmp_path / "new")
        ask(target, "hand-over")
        moved = new.json("diff", target.pid)
        assert kinds_of(moved) == [] and all(path["new_bytes"] <= 800_024 for path in moved["paths"])
    diff = old.json("diff", new.target)
    visits = next(row for row in diff["types"] if row["name"] == "Shop.Visit")
    assert (visits["count"], visits["bytes"], visits["new"]["count"]) == (90_000, 90_000 * 24, 100_000)
    path = diff["paths"][0]
    assert (path["root"]["name"], path["steps"][-1]["field"], path["count"]) == ("Shop.Store.Visits", "Trace", 90_000)
    [finding] = diff["findings"]
    assert finding["kind"] == "growing-collection" and "static Shop.Store.Visits" in finding["message"]
    assert "+90,000" in old.text("diff", new.target)
    assert kinds_of(new.json("diff", old.target)) == []
    assert kinds_of(new.json("findings")) == ["large-collection"]


def test_wrong_subjects(plain):
    assert "There is Shop.Order." in plain.run("why", "shop.order", status=1).stderr
    assert "no object at 0x10" in plain.run("inspect", "0x10", status=1).stderr
    assert "clrscope heap why --help" in plain.run("why", status=2).stderr
    assert "dominators" in clrscope("heap", status=2).stderr
