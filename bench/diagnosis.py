"""One recording of an EF Core service with nine faults, and one with them mended.

The service is not part of this project: CLRSCOPE_SHOP names its folder. Its Services.cs marks each faulty line.
"""
import contextlib
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

from common import BUILD, CLRSCOPE, DOTNET, RECORDING, SAME_EVENTS, SCRATCH, interval, ours, peer, run, table
from lending import ask_for
from servers import postgres

SOURCE = Path(os.environ.get("CLRSCOPE_SHOP", BUILD.parents[1] / "shared/cases/Shop"))
URL = "http://127.0.0.1:18200"
SECONDS = int(os.environ.get("SHOP_SECONDS", 30))
TABLES = """
create table customers as select i as id, 'n' || i as name, 'n' || i || '@example.org' as email
    from generate_series(1, 200) i;
create table orders as select i as id, i % 200 + 1 as customer_id, 9.5 as total, '' as note
    from generate_series(1, 6000) i;
create table lines as select i as id, i % 100000 + 1 as order_id, md5(i::text) as sku, 1 as qty
    from generate_series(1, 300000) i;
create index on orders (customer_id); create index on lines (order_id); analyze;
"""
# By the mark of each fault: its finding, and its endpoint.
FAULTS = {"N+1": ("n-plus-one", "customers/{id}/orders"), "slow query": ("slow-query", "search"),
          "not returned": ("pool-exhausted", "stock/{id}"), "chatty": ("excessive-logging", "customers/{id}"),
          "regex": ("repeated-compilation", "customers/{id}"), "options": ("repeated-compilation", "customers/{id}"),
          "slow call": ("slow-call", "quote/{id}"), "new client": ("connection-churn", "shipping/{id}"),
          "sync I/O": ("blocking-io", "audit/{id}")}
MENDS = [(r"var lines = await db\.Lines\.Where\(l => l\.OrderId == o\.Id\)\.ToListAsync\(\)",
          "var lines = all.FindAll(l => l.OrderId == o.Id)"),
         (r"var result = new List<OrderDto>\(\);", r"\g<0> var ids = orders.ConvertAll(o => o.Id); "
          "var all = await db.Lines.Where(l => ids.Contains(l.OrderId)).ToListAsync();"),
         (r"l\.Sku\.ToLower\(\)\.Contains\(text\)", "l.OrderId == text.Length"),
         (r"var conn = await", "await using var conn = await"), (r"LogInformation\(\$", "LogDebug($"),
         (r"i < 40", "i < 1"), (r"(rx|opts) = new", r"\1 = kept_\1 ??= new"),
         (r"ILogger<OrderService> log\)\n\{", r"\g<0> static Regex? kept_rx; static JsonSerializerOptions? kept_opts;"),
         (r'"/slow"', '"/fast"'), (r"new HttpClient\(\)", "factory.CreateClient()"),
         (r"(?s)lock \(gate\)\s*\{.*?\}", "entries.Writer.TryWrite(text);"),
         (r"readonly object gate = new\(\);",
          "readonly System.Threading.Channels.Channel<string> entries = "
          "System.Threading.Channels.Channel.CreateUnbounded<string>();")]


class Pricing(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self) -> None:
        time.sleep(0.1 * (self.path == "/slow"))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def handle(self) -> None:
        with contextlib.suppress(ConnectionResetError):
            super().handle()

    def log_message(self, *_: object) -> None:
        pass


def built(name: str, text: str) -> Path:
    folder = SCRATCH / name
    shutil.copytree(SOURCE, folder, dirs_exist_ok=True)
    (folder / "Services.cs").write_text(text)
    (folder / "Directory.Build.props").write_text("<Project />")
    run(["dotnet", "build", folder, "-c", "Release", "-o", folder / "out", "--disable-build-servers"])
    return folder / "out"


def overhead(pid: int) -> None:
    """Of the mended service's CPU time for the same requests, in rounds that take turns."""
    paths = [f"/api/{route.format(id=number + 1)}?q=abc" for number in range(150)
             for route in sorted({route for _, route in FAULTS.values()})]

    def cpu_seconds(profiler: contextlib.AbstractContextManager[object]) -> float:
        with profiler:
            ask_for(URL, paths[:100], 2)
            start = time.clock_gettime(-8 * (pid + 1) + 2)
            ask_for(URL, paths, 2)
            return time.clock_gettime(-8 * (pid + 1) + 2) - start

    for _ in range(15):
        ask_for(URL, paths, 2)
    rounds = [(cpu_seconds(contextlib.nullcontext()), cpu_seconds(ours(pid, "--all")),
               cpu_seconds(peer(pid, "--profile", "dotnet-sampled-thread-time", "--providers", SAME_EVENTS)))
              for _ in range(9)]
    table("The mended service's CPU time", ["For a request", "Added by clrscope --all", "Added by dotnet-trace"],
          [[interval([1e6 * each[0] / len(paths) for each in rounds], " µs", 0),
            *(interval([100 * (each[column] / each[0] - 1) for each in rounds], "%", 0) for column in (1, 2))]])


def record(folder: Path, keep_as: Path, measures_overhead: bool = False) -> None:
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
            if measures_overhead:
                overhead(shop.pid)
        finally:
            shop.kill()


def main() -> None:
    if not SOURCE.exists():
        print(f"Skipped: {SOURCE} is not there.", file=sys.stderr)
        return
    text = mended = (SOURCE / "Services.cs").read_text()
    for pattern, replacement in MENDS:
        mended, count = re.subn(pattern, replacement, mended)
        assert count, pattern
    faulty, healthy = SCRATCH / "faulty.clrscope", SCRATCH / "mended.clrscope"
    with (postgres(18232, logs=False) as server,
          http.server.ThreadingHTTPServer(("127.0.0.1", 18201), Pricing) as pricing):
        threading.Thread(target=pricing.serve_forever, daemon=True).start()
        run(["psql", "-h", server.folder, "-p", 18232, "-U", "postgres", "-c", TABLES])
        record(built("faulty", text), faulty)
        record(built("mended", mended), healthy, measures_overhead=True)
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
