"""`--io` beside the servers' logs and the service's own clock, and its cost for one operation."""
import json
import tempfile
from pathlib import Path

from common import DOTNET, Process, interval, ours, peer, report, table
from lending import LENDING, Backends, ask_for, backends

TURNS = 100
ROUNDS = 7
# How many operations one measurement of their cost makes.
REPEATS = {"postgres": 4000, "mariadb": 4000, "sqlite": 20_000, "redis": 4000, "http": 2000, "file": 100_000}


def total_of(text: str, field: str) -> float:
    return float(sum(each[field] for each in report("--metric", "io")["operations"] if text in each["text"]))


def truth(servers: Backends, service: Process, url: str) -> None:
    rows = []
    for name, server in [("postgres", servers.postgres), ("mariadb", servers.mariadb)]:
        before = server.logged("as loan")
        with ours(service.pid, "--all"):
            ask_for(url, [f"/loans/{name}"] * 10 * TURNS, 8)
        rows.append([name, server.logged("as loan") - before, int(total_of("as loan", "count"))])
    table("Statements, from 8 clients", ["Server", "Its log", "clrscope"], rows)

    rows = []
    for name, path, text in [("postgres", "/sleep/postgres", "sleep"), ("mariadb", "/sleep/mariadb", "sleep"),
                             ("sqlite", "/sleep/sqlite", "recursive"), ("http", "/http", "/wait/")]:
        ask_for(url, [path] * 3)
        service.ask()
        with ours(service.pid, "--all"):
            ask_for(url, [path] * TURNS)
        measured = json.loads(service.ask())[name]
        rows.append([name, f"{measured:.3f} s", f"{100 * (total_of(text, 'total') / 1e9 / measured - 1):+.1f}%"])
    table("Durations", ["Operation", "The service's clock", "Error"], rows)

    with ours(service.pid, "--all"):
        ask_for(url, ["/parts"] * TURNS)
    clock = json.loads(service.ask())
    [parts] = [each["part_seconds"] for each in report()["endpoints"] if each["name"] == "GET /parts"]
    table("The parts of a request", ["Part", "The service's clock", "clrscope"],
          [[part, f"{1000 * clock[name] / TURNS:.1f} ms", f"{1000 * parts[part]:.1f} ms"]
           for part, name in [("cpu", "cpu"), ("sql", "postgres"), ("http", "http"), ("blocked", "blocked"),
                              ("other", "other")]])


def cost(service: Process, url: str) -> None:
    def microseconds(what: str) -> float:
        ask_for(url, [f"/repeat/{what}/{REPEATS[what]}"])
        return float(json.loads(service.ask())["cpu"]) * 1e6 / REPEATS[what]

    rows = []
    for what in REPEATS:
        plain, added, by_peer = [], [], []
        with ours(service.pid, "--io"):
            for _ in range(3):
                microseconds(what)
        for _ in range(ROUNDS):
            plain.append(microseconds(what))
            with ours(service.pid, "--io"):
                added.append(microseconds(what) - plain[-1])
            if provider := {"postgres": "Npgsql.Sql", "http": "System.Net.Http:0x10000000000:4"}.get(what):
                with peer(service.pid, "--providers", provider):
                    by_peer.append(microseconds(what) - plain[-1])
        rows.append([what, interval(plain, " µs", 1), interval(added, " µs", 1),
                     interval(by_peer, " µs", 1) if by_peer else "no event"])
    table("The service's CPU time for one operation", ["Operation", "Alone", "Added by --io", "Added by dotnet-trace"],
          rows)


def main() -> None:
    for logs in (True, False):
        with (backends(DOTNET, logs) as servers, tempfile.TemporaryDirectory() as folder,
              Process([DOTNET, LENDING, *servers.arguments(Path(folder))]) as service):
            url = service.line()
            if logs:
                truth(servers, service, url)
            else:
                cost(service, url)


main()
