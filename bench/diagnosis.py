"""One recording of an EF Core service with nine faults, and one with them mended."""
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from common import CLRSCOPE, DOTNET, RECORDING, SCRATCH, ours, run, table
from ef_service import MENDS, SOURCE, backends, built
from lending import ask_for

URL = "http://127.0.0.1:18200"
SECONDS = int(os.environ.get("SHOP_SECONDS", 30))
# By the mark of each fault: its finding, and its endpoint.
FAULTS = {"N+1": ("n-plus-one", "customers/{id}/orders"), "slow query": ("slow-query", "search"),
          "not returned": ("pool-exhausted", "stock/{id}"), "chatty": ("excessive-logging", "customers/{id}"),
          "regex": ("repeated-compilation", "customers/{id}"), "options": ("repeated-compilation", "customers/{id}"),
          "slow call": ("slow-call", "quote/{id}"), "new client": ("connection-churn", "shipping/{id}"),
          "sync I/O": ("blocking-io", "audit/{id}")}


def record(folder: Path, keep_as: Path) -> None:
    def client(route: str, pause: float, seconds: float) -> None:
        end, number = time.monotonic() + seconds, 0
        while time.monotonic() < end:
            number += 1
            ask_for(URL, [f"/api/{route.format(id=number % 200 + 1)}?q=abc"])
            time.sleep(pause)

    def traffic(seconds: float, without: str = "") -> None:
        routes = {route for _, route in FAULTS.values()} - {without}
        clients = [threading.Thread(target=client, args=(route, 0.5 if route == "search" else 0.04, seconds))
                   for route in [*routes, "audit/{id}", "audit/{id}"]]
        for each in clients:
            each.start()
        for each in clients:
            each.join()

    with subprocess.Popen([DOTNET, "Shop.dll"], cwd=folder, stdout=subprocess.DEVNULL) as shop:
        try:
            time.sleep(3)
            traffic(8, without="stock/{id}")
            with ours(shop.pid, "--all"):
                traffic(SECONDS)
            RECORDING.replace(keep_as)
        finally:
            shop.kill()


def main() -> None:
    if not SOURCE.exists():
        print(f"Skipped: {SOURCE} is not there.", file=sys.stderr)
        return
    text = (SOURCE / "Services.cs").read_text()
    faulty, healthy = SCRATCH / "faulty.clrscope", SCRATCH / "mended.clrscope"
    with backends():
        record(built("faulty"), faulty)
        record(built("mended", {"Services.cs": MENDS}), healthy)
    before, after = ([each for each in json.loads(run([CLRSCOPE, "report", file, "--json"]))["findings"]
                      if each["about"] == "program"] for file in (faulty, healthy))
    changes = {each["name"]: each
               for each in json.loads(run([CLRSCOPE, "diff", faulty, healthy, "--json"]))["endpoints"]}
    rows = []
    for mark, (kind, route) in FAULTS.items():
        line = next(number for number, each in enumerate(text.splitlines(), 1) if f"FAULT {mark}" in each)
        lines = sorted((abs(each["line"] - line), each["line"]) for each in before if each["kind"] == kind)
        named = lines[0][1] if lines else "not found"
        change = changes[f"GET /api/{route}"]
        duration = change["duration"]
        gains = [name for name in ("duration", "per_request") if change[name]["verdict"] == "less"]
        gains += sorted({name for each in change["operations"] for name in ("count", "time")
                         if each[name]["verdict"] == "less"})
        rows.append([mark, f"`{kind}`", line, named, f"{duration['old'] / 1e6:.1f} to {duration['new'] / 1e6:.1f} ms",
                     ", ".join(gains) or "nothing"])
    table("Nine faults", ["Fault", "Finding", "Marked line", "Named line", "Median duration", "Less in `diff`"],
          rows)
    print(f"\n{len(before)} findings. Once mended: {', '.join(each['kind'] for each in after) or 'none'}.")


main()
