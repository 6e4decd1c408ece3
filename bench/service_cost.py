"""What recording adds to the CPU time and the latency of an EF Core service, on PostgreSQL and on SQLite.

ONLY chooses among the databases, and FLAGS, with commas between them, among clrscope's options. With
FLOOR=1 it measures instead what the runtime and the libraries spend on the events that --all needs.
"""
import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Iterator

from common import SAME_EVENTS, SCRATCH, Process, interval, peer, run, table
from ef_service import MENDS, SOURCE, SQLITE_FILE, Edits, backends, built
from shop import load_command
from twins import HEADS, PINNED, ROUNDS, Profiler, compare, profiler, requests, with_peer

ROUTES = ["customers/{id}/orders", "search?q=abc", "customers/{id}", "quote/{id}", "shipping/{id}", "audit/{id}"]
PATHS = [f"/api/{route.format(id=number + 1)}" for number in range(200) for route in ROUTES]
# It prints its address, and answers each line with its count of requests.
COUNTING: Edits = {"Program.cs": [
    (r"var app = b\.Build\(\);",
     r"\g<0> long served = 0; "
     "app.Use((context, next) => { Interlocked.Increment(ref served); return next(context); });"),
    (r"app\.Run\(.*", 'app.Urls.Add("http://127.0.0.1:0"); app.Start(); Console.WriteLine(app.Urls.First()); '
     'while (Console.ReadLine() is not null) { Console.WriteLine($"[{served}]"); }')]}
DATABASES: dict[str, Edits] = {"PostgreSQL": {}, "SQLite": {
    "Program.cs": [(r"UseNpgsql\([^)]*\)", f'UseSqlite("Data Source={SQLITE_FILE}")')],
    "Shop.csproj": [("</ItemGroup>", r'<PackageReference Include="Microsoft.EntityFrameworkCore.Sqlite" '
                     r'Version="10.0.15" />\g<0>')]}}
FLAGS = os.environ.get("FLAGS", "--cpu,--all,--cpu --requests --awaits").split(",")
PROFILERS = with_peer(FLAGS)
# Without those for allocations and database statements, which clrscope mostly gets from hooks.
EVENTS_OF_ALL = [SAME_EVENTS[:-1] + "4", "Microsoft.AspNetCore.Hosting:1:4",
                 "System.Threading.Tasks.TplEventSource:0x80:4",
                 *(f"System.Net.{name}:0x10000000000:4" for name in ("Http", "NameResolution", "Sockets", "Security"))]
PARTS = {"Agent": "clrscope_agent", "Kernel": r"\[kernel", "Runtime": "libcoreclr", "Managed code and the rest": ""}


@contextlib.contextmanager
def service(folder: object, **variables: str) -> Iterator[tuple[Process, str]]:
    quiet = {**os.environ, "Logging__LogLevel__Default": "Warning", "ASPNETCORE_CONTENTROOT": str(folder), **variables}
    with Process([*PINNED, f"{folder}/Shop.dll"], quiet) as process:
        yield process, process.line()


def load_on(url: str) -> Process:
    return Process(load_command(url, SCRATCH, PATHS, 36_000, 4))


def slowest_percent(url: str) -> float:
    """The 99th percentile of latency, in seconds."""
    summary = run([*load_command(url, SCRATCH, PATHS, 3, 4), "--latency"])
    found = re.search(r"99%\s+([\d.]+)(us|ms|s)", summary)
    assert found and "Non-2xx" not in summary, summary
    return float(found[1]) * {"us": 1e-6, "ms": 1e-3, "s": 1}[found[2]]


def added_latency(process: Process, url: str, record: Profiler) -> str:
    changes = []
    for _ in range(ROUNDS):
        plain = slowest_percent(url)
        with record(process.pid):
            slowest_percent(url)
            changes.append(100 * (slowest_percent(url) / plain - 1))
    return interval(changes, "%", 0)


def added_by_part(recorded: Process, plain: Process, record: Profiler) -> list[str]:
    """The microseconds that each part adds to a request, from perf's samples of both copies."""
    samples = SCRATCH / "perf.data"
    with record(recorded.pid):
        time.sleep(3)
        before = [json.loads(each.ask())[0] for each in (recorded, plain)]
        run(["perf", "record", "-e", "cpu-clock", "-F", 4000, "-p", f"{recorded.pid},{plain.pid}", "-o", samples, "--",
             "sleep", 8])
        weights = {each.pid: sign * 250 / (json.loads(each.ask())[0] - start)
                   for each, start, sign in zip((recorded, plain), before, (1, -1))}
    added = dict.fromkeys(PARTS, 0.0)
    for line in run(["perf", "script", "-i", samples, "-F", "pid,ip,dso"]).splitlines():
        part = next(part for part, pattern in PARTS.items() if re.search(pattern, line))
        added[part] += weights[int(line.split()[0])]
    return [f"{value:.0f} µs" for value in added.values()]


def rows_of(name: str) -> list[list[str]]:
    folder = built(name, {"Services.cs": MENDS}, COUNTING, DATABASES[name])
    with service(folder) as (one, url), service(folder) as (other, other_url):
        with load_on(url), load_on(other_url):
            time.sleep(150)  # until the JIT has optimised both
            before = json.loads(one.ask())[0], one.cpu_seconds()
            time.sleep(3)
            each = (one.cpu_seconds() - before[1]) / (json.loads(one.ask())[0] - before[0])
            rows = compare(f"{name}, {each * 1e6:,.0f} µs a request", (one, other), requests, PROFILERS)
            table(f"What is added to a request on {name}", ["Profiler", *PARTS],
                  [[row[1], *added_by_part(one, other, PROFILERS[row[1]])] for row in rows])
        return [[*row, added_latency(one, url, PROFILERS[row[1]])] for row in rows]


def floor_of(name: str) -> list[list[str]]:
    """dotnet-trace takes the events without call stacks, so the runtime only copies them into its buffers."""
    folder = built(name, {"Services.cs": MENDS}, COUNTING, DATABASES[name])
    bare = {"DOTNET_EventPipeEnableStackwalk": "0"}
    with service(folder, **bare) as (one, url), service(folder, **bare) as (other, other_url):
        with load_on(url), load_on(other_url):
            time.sleep(150)
            return compare(name, (one, other), requests, {
                "dotnet-trace, the events alone": lambda pid: peer(pid, "--providers", ",".join(EVENTS_OF_ALL)),
                "clrscope --all": profiler("--all")})


def main() -> None:
    if not SOURCE.exists():
        print(f"Skipped: {SOURCE} is not there.", file=sys.stderr)
        return
    with backends():
        names = [name for name in DATABASES if os.environ.get("ONLY", "") in name]
        if os.environ.get("FLOOR"):
            table("The floor of --all on an EF Core service", HEADS, [row for name in names for row in floor_of(name)])
        else:
            table("Cost on an EF Core service", [*HEADS, "Added to the 99th percentile of latency"],
                  [row for name in names for row in rows_of(name)])


if __name__ == "__main__":
    main()
