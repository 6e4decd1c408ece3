"""An EF Core service with nine faults, which can be built with them or without, and the servers that it needs.

The service is not part of this project: CLRSCOPE_SHOP names its folder. Its Services.cs marks each faulty line.
"""
import contextlib
import http.server
import os
import re
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from common import BUILD, SCRATCH, run
from servers import postgres

SOURCE = Path(os.environ.get("CLRSCOPE_SHOP", BUILD.parents[1] / "shared/cases/Shop"))
SQLITE_FILE = SCRATCH / "shop.db"
TABLES = """
create table numbers as with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000)
    select i from n;
create table customers as select i as id, 'n' || i as name, 'n' || i || '@example.org' as email
    from numbers where i <= 200;
create table orders as select i as id, i % 200 + 1 as customer_id, 9.5 as total, '' as note
    from numbers where i <= 6000;
create table lines as select i as id, i % 100000 + 1 as order_id, 'SKU-' || i || '-' || (i * 7919.0) as sku, 1 as qty
    from numbers;
create index by_customer on orders (customer_id); create index by_order on lines (order_id); analyze;
"""
Edits = dict[str, list[tuple[str, str]]]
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


def built(name: str, *edits: Edits) -> Path:
    """The folder of Shop.dll. The edits are patterns and their replacements, by file."""
    folder = SCRATCH / name
    shutil.copytree(SOURCE, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for file, changes in (each for some in edits for each in some.items()):
        text = (folder / file).read_text()
        for pattern, replacement in changes:
            text, count = re.subn(pattern, replacement, text)
            assert count, pattern
        (folder / file).write_text(text)
    (folder / "Directory.Build.props").write_text("<Project />")
    run(["dotnet", "build", folder, "-c", "Release", "-o", folder / "out", "--disable-build-servers"])
    return folder / "out"


@contextlib.contextmanager
def backends() -> Iterator[None]:
    SQLITE_FILE.unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(SQLITE_FILE)) as file:
        file.executescript(TABLES)
    with (postgres(18232, logs=False) as server,
          http.server.ThreadingHTTPServer(("127.0.0.1", 18201), Pricing) as pricing):
        threading.Thread(target=pricing.serve_forever, daemon=True).start()
        run(["psql", "-v", "ON_ERROR_STOP=1", "-h", server.folder, "-p", 18232, "-U", "postgres", "-c", TABLES])
        yield
