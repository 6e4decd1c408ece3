"""The files of tests/stored, which an earlier release has made."""
import json

from harness import ROOT, Recording, clrscope
from heaps import Heap

STORED = ROOT / "tests/stored/b66d61f"


def stored(name):
    return Recording(STORED / f"{name}.clrscope")


def of_metric(report):
    own = [each for each in report["functions"] if each["name"].startswith(("Probe.", "Shop.", "Warehouse."))]
    return {**{name: report[name] for name in ("unit", "total", "samples", "lost", "truncated")},
            "threads": sorted(each["total"] for each in report["threads"]),
            "own": sum(each["self"] for each in own)}


def of_recording(recording):
    first = recording.report()
    return {"complete": first["recording"]["complete"],
            "metrics": {metric: of_metric(recording.report("--metric", metric))
                        for metric in first["recording"]["metrics"]},
            "requests": {each["name"]: each["requests"] for each in first.get("endpoints", [])},
            "events": json.loads(clrscope("events", recording.path, "--count", "--json").stdout)
            if recording.path.is_file() else None}


def of_heap(heap):
    whole, live = heap.json("stats"), heap.json("stats", "--reachable", "--retained")
    return {"all": [whole["objects"], whole["bytes"]], "reachable": [live["objects"], live["bytes"]],
            "findings": [each["kind"] for each in whole["findings"]],
            "types": {row["name"]: [row["count"], row["bytes"], row["retained"]] for row in live["types"]
                      if row["name"] in ("Shop.Order", "Shop.Link", "Shop.Customer", "System.String")},
            "values": list(*heap.sql("select sum(field(address, 'id')), max(field(address, 'Customer.Name')) "
                                     "from objects where type = 'Shop.Order'"))}


def totals_of(path):
    """What every release must report alike of a recording, a window or a snapshot."""
    return of_heap(Heap(path)) if path.suffix == ".clrheap" else of_recording(Recording(path))
