"""Heap graphs from dotnet-gcdump and PerfView, and for them."""
import collections
import re
import zipfile
from xml.etree import ElementTree

import pytest
from harness import GCDUMP_PEER, OUTSIDE, clrscope, kinds_of, output_of
from heaps import Heap, planted, snapshot


def peer_report(path):
    """The bytes, and the objects by type."""
    text = output_of(GCDUMP_PEER, "report", path).replace(",", "")
    counts = collections.Counter()
    for count, name in re.findall(r"^ +\d+ +(\d+)  (\S+)", text, re.MULTILINE):
        counts[name] += int(count)
    return int(re.search(r"(\d+) +GC Heap bytes", text)[1]), counts


@pytest.mark.needs(GCDUMP_PEER)
@pytest.mark.also_on(8)
def test_a_gcdump_is_read(runtime, tmp_path):
    path = tmp_path / "own.gcdump"
    with planted(runtime, "roots") as target:
        output_of(GCDUMP_PEER, "collect", "-p", target.pid, "-o", path)
    heap = Heap(path)
    types = heap.types()
    size, counts = peer_report(path)
    assert sum(row["bytes"] for row in types.values()) == size
    assert types["Shop.ByHandle"]["count"] == counts["Shop.ByHandle"] == 800
    assert heap.types("--reachable")["Shop.ByStatic"]["count"] == 1
    assert "static inItems\n" in heap.text("why", "Shop.ByStructArray")
    (row,) = heap.json("objects", "Shop.ByStatic")["objects"]
    assert row["generation"] is None and "holds no fields" in heap.text("inspect", row["address"])
    assert "Shop" in heap.text("dominators") and kinds_of(heap.json("findings"))[0] == "only-graph"
    for command in ["regions", "handles", "strings", "verify"]:
        assert "a .gcdump file holds a heap without" in heap.run(command, status=1).stderr

    with zipfile.ZipFile(tmp_path / "zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, path.name)
    assert Heap(tmp_path / "zip").types() == types
    assert "clrscope heap" in clrscope("report", path, status=1).stderr
    path.write_bytes(path.read_bytes()[:5000])
    assert "is cut off" in heap.run("stats", status=1).stderr


@pytest.mark.needs(GCDUMP_PEER)
def test_a_heap_is_exported(runtime, tmp_path):
    with planted(runtime, "roots") as target:
        heap = snapshot(target.pid, tmp_path / "heap")
    path = tmp_path / "own.gcdump"
    clrscope("export", heap.target, "--format", "gcdump", "-o", path)
    ours = heap.types("--reachable", "--retained")
    size, counts = peer_report(path)
    assert size == sum(row["bytes"] for row in ours.values())
    assert counts["Shop.ByHandle"] == 800 and counts["System.String"] == ours["System.String"]["count"]
    back = Heap(path).types("--reachable", "--retained")
    for field in ["count", "bytes"]:
        assert {name: row[field] for name, row in back.items()} == {name: row[field] for name, row in ours.items()}


@pytest.mark.skipif(not OUTSIDE.exists(), reason="the outside files are not here")
def test_a_gcdump_from_perfview():
    graph = ElementTree.parse(OUTSIDE / "test1_baseline.gcdump.xml").find("MemoryGraph")
    names = {each.get("Index"): each.get("Name") for each in graph.iter("NodeType")}
    sizes = collections.Counter()
    for node in graph.iter("Node"):
        sizes[names[node.get("TypeIndex")]] += int(node.get("Size"))
    ours = {name: row["bytes"] for name, row in Heap(OUTSIDE / "test1.gcdump").types().items() if row["bytes"]}
    assert ours == +sizes and sum(ours.values()) == int(graph.get("TotalSize"))
