"""How soon the page shows 10 million samples and 20 million objects, and how soon it follows the user."""
import contextlib
import json
import os
import random
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from browser import WHEN_IDLE, chromium, show, viewer
from common import (BUILD, CLRSCOPE, DOTNET, HEAPS, RECORDING, SCRATCH, WEB, Process, Words, interval, load_on,
                    measured, ours, run, table)

ROUNDS = int(os.environ.get("ROUNDS", 9))
SAMPLES = SCRATCH / "large.clrscope"
SNAPSHOT = SCRATCH / "large.clrheap"
FOLLOWS = """const start = performance.now(), [state, report] = arguments;
    addEventListener("hashchange", () => (function () { %s })(() => report(performance.now() - start)), {once: true});
    location.hash = state;""" % WHEN_IDLE
APPEARS = """const [selector, done] = arguments;
    const look = () => requestAnimationFrame(() => setTimeout(document.querySelector(selector) ? done : look));
    look();"""

State = dict[str, object]


def make_files() -> None:
    with Process([DOTNET, WEB]) as service, load_on(service), ours(service.pid, "--rate", 4000):
        time.sleep(30)
    run([BUILD / "make_recording", RECORDING, SAMPLES, 10_000_000])
    with Process([DOTNET, HEAPS, "store", "forest=20000000"]) as target:
        target.line()
        run([CLRSCOPE, "snapshot", target.pid, "-o", SNAPSHOT])
    os.sync()


@contextlib.contextmanager
def opened(path: Path) -> Iterator[str]:
    with viewer(CLRSCOPE, path, stderr=subprocess.DEVNULL) as (address, _):
        yield address


def first_picture(driver: Any, path: Path, view: str, selector: str, command: Words) -> Words:
    """From the start of clrscope, with the browser open. Beside it runs the command that prints the same."""
    times, ratios = [], []
    for _ in range(ROUNDS):
        driver.get("about:blank")
        start = time.monotonic()
        with opened(path) as address:
            driver.get(f"{address}#view={view}")
            driver.execute_async_script(APPEARS, selector)
            times.append(time.monotonic() - start)
        ratios.append(times[-1] / measured([CLRSCOPE, *command[:2], path, *command[2:]])[0])
    return [path.suffix, view, interval(times, " s"), f"{' '.join(map(str, command[:2]))}: {interval(ratios, '', 1)}"]


def follows(driver: Any, address: str, name: str, state: Callable[[], State]) -> Words:
    """From the change of the address to the frame that shows the result."""
    show(driver, address, **state())
    times: list[float] = []
    while len(times) < 2 * ROUNDS:
        # Chromium drops changes of the address that come faster than a user's.
        time.sleep(0.1)
        wanted = urlencode(state())
        if not driver.current_url.endswith(f"#{wanted}"):
            times.append(driver.execute_async_script(FOLLOWS, wanted))
            assert not driver.find_elements("css selector", ".failure, .empty"), wanted
    return [name, interval(times, " ms", 0), f"{max(times):.0f} ms"]


def asked(driver: Any, route: str) -> Any:
    return driver.execute_async_script(
        "fetch(`api/${arguments[0]}`, {method: 'POST', body: '{}'}).then(got => got.json()).then(arguments[1])", route)


def in_samples(driver: Any, pick: random.Random) -> list[Words]:
    report = json.loads(run([CLRSCOPE, "report", SAMPLES, "--json"]))
    end = report["recording"]["duration_seconds"]
    with opened(SAMPLES) as address:
        show(driver, address)
        flame = asked(driver, "recording/flame")
        paths = [""]
        for parent, function, *_ in flame["nodes"][1:]:
            paths.append(f"{paths[parent]}.{flame['functions'][function]['key']}".lstrip("."))
        wide = [path for path, node in zip(paths, flame["nodes"]) if node[3] > report["total"] / 20]
        names = [row["name"][-8:] for row in report["functions"][:200]]

        def span() -> State:
            return {"from": pick.uniform(0, end / 10), "to": pick.uniform(end * 0.9, end)}
        cases: dict[str, Callable[[], State]] = {
            "Flame graph: zoom": lambda: {"view": "flame", "focus": pick.choice(wide)},
            "Flame graph: search": lambda: {"view": "flame", "search": pick.choice(names)},
            "Flame graph: a range of 90%": lambda: {"view": "flame", **span()},
            "Flame graph from the callees: that range": lambda: {"view": "flame", "leaves": 1, **span()},
            "Flame graph: just my code, and a fold": lambda: {"view": "flame", "mine": 1, "fold": pick.choice(names)},
            "Flame graph: a thread": lambda: {"view": "flame", "thread": pick.choice(report["threads"])["tid"]},
            "Call tree: that range": lambda: {"view": "tree", **span()},
            "Call tree: search": lambda: {"view": "tree", "search": pick.choice(names)},
            "Functions: that range": lambda: {"view": "functions", **span()},
            "Functions: sort and turn the page": lambda: {"view": "functions", "functions_first": pick.randrange(500),
                                                          "functions_sort": pick.choice(["name", "-total"])},
            "Overview: that range": lambda: {"view": "overview", **span()},
            "Timeline: zoom to that range": lambda: {"view": "timeline", "start": span()["from"], "end": span()["to"]}}
        return [follows(driver, address, name, state) for name, state in cases.items()]


def in_objects(driver: Any, pick: random.Random) -> list[Words]:
    with opened(SNAPSHOT) as address:
        show(driver, address)
        tiles = [asked(driver, "heap/treemap")["tile"]]
        for tile in tiles:
            tiles += tile["children"]
        names = [row["name"] for row in asked(driver, "heap/types")["types"]["rows"] if row["bytes"] > 1000]
        addresses = [row["address"] for row in json.loads(run(
            [CLRSCOPE, "heap", "objects", SNAPSHOT, "Item", "-n", 1000, "--json"]))["objects"]]
        cases: dict[str, Callable[[], State]] = {
            "Treemap: zoom": lambda: {"view": "treemap", "node": pick.choice(tiles)["id"]},
            "Types: search": lambda: {"view": "types", "types_search": pick.choice(names)[:pick.randint(1, 12)]},
            "Objects: sort": lambda: {"view": "objects", "subject": "Item", "objects_first": pick.randrange(500),
                                      "objects_sort": pick.choice(["size", "-retained"])},
            "Paths of a type": lambda: {"view": "paths", "subject": pick.choice(names)},
            "Paths of an object": lambda: {"view": "paths", "subject": pick.choice(addresses)},
            "Inspector": lambda: {"view": "object", "subject": pick.choice(addresses)}}
        return [follows(driver, address, name, state) for name, state in cases.items()]


def main() -> None:
    make_files()
    with chromium() as driver:
        table("First picture", ["File", "View", "Time", "÷ the command's"], [
            first_picture(driver, SAMPLES, "overview", "#functions", ["report"]),
            first_picture(driver, SAMPLES, "flame", ".flame canvas", ["report"]),
            first_picture(driver, SNAPSHOT, "overview", "#types", ["heap", "stats"]),
            first_picture(driver, SNAPSHOT, "treemap", ".treemap a", ["heap", "dominators"]),
            first_picture(driver, SNAPSHOT, "types", "#types", ["heap", "stats"]),
            first_picture(driver, SNAPSHOT, "objects&subject=Item", "#objects", ["heap", "objects", "Item"]),
            first_picture(driver, SNAPSHOT, "paths&subject=Item", ".graph", ["heap", "why", "Item"]),
            first_picture(driver, SNAPSHOT, "object&subject=Order", "#fields", ["heap", "inspect", "Order"]),
            first_picture(driver, SNAPSHOT, "statics", "#statics", ["heap", "statics", "Shop.*"]),
            first_picture(driver, SNAPSHOT, "space", "#generations", ["heap", "regions"]),
            first_picture(driver, SNAPSHOT, "strings", "#strings", ["heap", "strings"])])
        pick = random.Random(1)
        table("Following the user", ["Step", "Time", "Longest"], in_samples(driver, pick) + in_objects(driver, pick))
    SAMPLES.unlink()
    SNAPSHOT.unlink()


main()
