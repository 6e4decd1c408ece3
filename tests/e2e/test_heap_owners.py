"""Leaks are named by what holds them."""
import math
import mmap
from pathlib import Path

import pytest
from conftest import RUNTIMES
from dumps import Dump, captured, taken_by_runtime
from harness import WEB, ask, dotnet, kinds_of, started
from heaps import Heap, planted, snapshot

PICTURES, PICTURE_SIZE, BLOCKS = 1300, 60_016, 30
BLOCK_SIZE = math.ceil(1_000_016 / mmap.PAGESIZE) * mmap.PAGESIZE


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("owners")
    with planted(RUNTIMES[-1], "owners") as target:
        before = snapshot(target.pid, folder / "before")
        ask(target, "replace")
        return before, snapshot(target.pid, folder / "after")


def fields_of(path):
    return [step["field"] for step in path["steps"][1:]]


@pytest.mark.also_on(8, 11)
def test_each_owner_is_named_and_no_healthy_one(runtime, taken, tmp_path):
    heap = taken[0]
    if runtime != RUNTIMES[-1]:
        with planted(runtime, "owners") as target:
            heap = snapshot(target.pid, tmp_path / "heap")
    found = heap.json("findings")["findings"]
    # Each has a node, a delegate, a parcel and its array. .NET 11's delegates are 8 bytes smaller.
    retained = "4.37 MB" if runtime.startswith("11.") else "4.38 MB"
    expected = [("token-registration-leak", f"Owners.Stopping has 2,001 registrations, which retain {retained}",
                 "2,000 objects (Shop.Parcel)"),
                ("token-registration-leak", "Owners.Linking", "2,000 token sources from CreateLinkedTokenSource"),
                ("queue-backlog", "Owners.Outbox has 2,000 items"),
                ("queue-backlog", "Owners.Readings has 150,000 items"),
                ("load-context-leak", "on 2 AssemblyLoadContexts", "static Shop.Owners.KnownTypes")]
    for kind, *parts in expected:
        messages = [each["message"] for each in found if each["kind"] == kind]
        assert sum(all(part in message for part in parts) for message in messages) == 1, found
    assert len(found) == len(expected), found
    [path] = heap.json("why", "AssemblyLoadContext")["paths"]
    assert (path["root"]["name"], path["count"]) == ("Shop.Owners.KnownTypes", 2)
    assert fields_of(path)[-1] == "[its load context]"
    assert heap.json("why", path["steps"][-1]["address"])["paths"][0]["root"]["name"] == "Shop.Owners.KnownTypes"


@pytest.mark.also_on(8)
def test_a_container_and_a_cache(runtime):
    with started(dotnet(runtime), WEB, "--leaks=true") as service:
        service.stdout.readline()
        found = Heap(service.pid).json("findings")["findings"]
    messages = {each["kind"]: each["message"] for each in found}
    assert len(found) == 2, found
    assert "2,000 objects of Session" in messages["root-container-leak"]
    assert "static Leaks.Unbounded has 2,000 entries (Session)" in messages["unbounded-cache"]


def test_what_retains_objects_and_who_shares_them(taken):
    heap = taken[0]
    [alone] = heap.json("why", "Listed")["paths"]
    assert (alone["count"], alone["shared"], alone["other_paths"]) == (40, 0, [])
    assert alone["retainer"]["type"] == "System.Collections.Generic.Dictionary<int, Parcel>"
    paths = {path["root"]["name"]: path for path in heap.json("why", "Indexed")["paths"]}
    assert sum(path["shared"] for path in paths.values()) == 60
    shared = max(paths.values(), key=lambda path: path["shared"])
    [other] = shared["other_paths"]
    assert {shared["root"]["name"], other["root"]["name"]} == {"Shop.Owners.Recent", "Shop.Owners.Index"}
    assert (shared["retainer"], other["count"]) == (None, 60)
    assert "Several roots share them" in heap.text("why", "Indexed")
    assert "Several roots share it" in heap.text("why", other["steps"][-1]["address"])
    one = heap.json("why", alone["steps"][-1]["address"])
    assert [each["address"] for each in one["dominators"]][-1] == alone["retainer"]["address"]


def test_new_objects_are_new_though_others_of_their_type_have_died(taken):
    diff = taken[0].json("diff", taken[1].target)
    path = diff["paths"][0]
    assert (path["root"]["name"], path["count"], path["new_bytes"]) == ("Shop.Owners.Pages", 1000, 1000 * 4024)
    assert kinds_of(diff) == ["growing-collection", "token-registration-leak"]
    assert "Shop.Owners.Observed" in {each["root"]["name"] for each in diff["paths"]}
    grown = "2.18 MB" if RUNTIMES[-1].startswith("11.") else "2.19 MB"
    assert f"They have grown by {grown}" in diff["findings"][1]["message"]


def test_registrations_are_held_by_their_source(taken):
    paths = taken[1].json("why", "CallbackNode", "-n", 100)["paths"]
    assert "Shop.Owners.FirstRegistration" not in {path["root"]["name"] for path in paths}
    assert sum(path["count"] for path in paths if path["root"]["name"] == "Shop.Owners.Stopping") == 3001


def test_static_references_without_values(taken):
    [owners] = taken[0].json("statics", "Owners")["types"]
    assert owners["fields"]["Buffer"]["length"] == 8_000_000


@pytest.mark.parametrize("take", [captured, pytest.param(taken_by_runtime, marks=pytest.mark.slow)])
def test_native_memory_by_its_owners(runtime, take, tmp_path):
    with planted(runtime, "native") as target:
        # Reading it makes pages of its files resident.
        Dump(target.pid).whole("memory")
        live = Dump(target.pid).whole("memory")
        resident = 1024 * int(Path(f"/proc/{target.pid}/smaps_rollup").read_text().split("Rss:")[1].split()[0])
        [in_heap] = Heap(target.pid).json("findings")["findings"]
        dump = take(runtime, target.pid, tmp_path / "core")
    assert live["total"] == pytest.approx(resident, rel=0.02)
    [in_core] = dump.findings()
    for finding in (in_heap, in_core):
        assert finding["kind"] == "native-memory"
        assert "78.0 MB in 1,300 blocks belong to Shop.Picture" in finding["message"]
    for account in (live, dump.whole("memory")):
        owner, unowned = account["owners"][0], account["unowned"][0]
        assert (owner["type"], owner["field"], owner["blocks"]) == ("Shop.Picture", "handle", PICTURES)
        assert (owner["bytes"], owner["dead_bytes"]) == (PICTURES * PICTURE_SIZE, 0)
        assert (unowned["blocks"], unowned["bytes"]) == (BLOCKS, BLOCKS * BLOCK_SIZE)
        assert 0 < account["parts"]["malloc_used"] - owner["bytes"] - unowned["bytes"] < 20e6


@pytest.mark.parametrize("megabytes, kinds", [
    (200, ["native-memory"]), (600, ["unread-native-memory"]),
    pytest.param(2100, ["unread-awaits", "unread-native-memory"], marks=pytest.mark.slow)])
def test_a_large_running_heap_is_not_read_for_its_native_memory(megabytes, kinds):
    with planted(RUNTIMES[-1], f"bulk={megabytes}") as target:
        assert sorted(finding["kind"] for finding in Dump(target.pid).findings()) == kinds
