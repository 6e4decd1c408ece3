"""Different things with one short name stay apart."""
import json

import pytest
from dumps import Dump
from harness import PLACED, ROOT, Recording, ask, clrscope, dotnet, ready
from heaps import snapshot

SALES, STOCK = (f"System.Collections.Generic.List<{space}.Item>" for space in ("Sales", "Stock"))
COUNTS = {SALES: 300, STOCK: 500, "Plugin.Keeper (Placed.dll)": 20, "Plugin.Keeper (Plugin.dll)": 50}


@pytest.mark.also_on(8)
def test_types_in_a_heap(runtime, tmp_path):
    with ready(dotnet(runtime), PLACED, "namesakes") as target:
        before = snapshot(target.pid, tmp_path / "before")
        assert ask(target) == "done\n"
        after = snapshot(target.pid, tmp_path / "after")
    assert before.types()["System.Collections.Generic.List<Item>"]["count"] == 300
    assert {name: after.types()[name]["count"] for name in COUNTS} == COUNTS
    for heap in (before, after):
        assert "Kept" in heap.text("why", "List<Sales.Item>")
    assert all(f"Shelf<{space}.Item>.First" in after.text("why", "System.Version") for space in ("Sales", "Stock"))
    changes = json.loads(clrscope("heap", "diff", before.target, after.target, "--json").stdout)["types"]
    assert [row["name"] for row in changes if "List<" in row["name"] and "Item>" in row["name"]] == [STOCK]


@pytest.mark.also_on(11)
def test_types_and_methods_in_a_recording(runtime, out):
    clrscope("run", "--alloc-exact", "-o", out, "--", dotnet(runtime), PLACED, "namesakes")
    report = Recording(out).report()
    objects = {row["name"]: row["objects"] for row in report["types"]}
    assert {name: objects[name] for name in COUNTS} == COUNTS
    methods = {f"Placed.Namesakes.Keep<{space}.Item>" for space in ("Sales", "Stock")}
    assert methods <= {row["name"] for row in report["functions"]}
    assert methods <= {row["name"] for row in json.loads(clrscope("diff", out, out, "--json").stdout)["functions"]}


def test_overloads_that_await_at_one_offset(runtime):
    source = (ROOT / "tests/programs/Placed/Namesakes.cs").read_text().splitlines()
    with ready(dotnet(runtime), PLACED, "namesakes") as target:
        stacks = Dump(target.pid).whole("async")["stacks"]
    assert {source[stack["frames"][0]["line"] - 1].split("// ")[1]: stack["count"] for stack in stacks} == {
        "of a number": 2, "of a text": 1}
