"""A flame graph over 100 million samples in ClickHouse.

A busy service is watched for two minutes. The server then copies those rows for 20 services, each with
stacks of its own.
"""
import json
import os
import tempfile
import time
from pathlib import Path

from clickhouse import servers
from common import CLRSCOPE, DOTNET, SCRATCH, WEB, Process, interval, load_on, measured, run, table

SAMPLES, SERVICES = int(os.environ.get("SAMPLES", 100_000_000)), 20

with servers() as (server,), tempfile.TemporaryDirectory() as folder:
    with Process([DOTNET, WEB]) as service, load_on(service):
        time.sleep(10)
        run([CLRSCOPE, "watch", service.pid, "-o", folder, "-d", "2m", "--clickhouse", f"{server.url}/real"])
    real = json.loads(run([CLRSCOPE, "report", folder, "--json"]))
    hours = real["total"] / 3.6e12
    for name in ("samples", "stacks", "locations"):
        server.query(f"OPTIMIZE TABLE real.{name} FINAL")
    stored = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'real' AND table"
    sizes = [sum(path.stat().st_size for path in Path(folder).glob("window/*/*")),
             *(int(server.query(f"{stored} IN {names}")) for names in [("samples", ""), ("stacks", "locations")])]
    table("Bytes for each hour of CPU time", ["Window", "ClickHouse: `samples`", "`stacks` and `locations`, at most"],
          [[f"{size / hours / 1e6:.1f} MB" for size in sizes]])

    for statement in run([CLRSCOPE, "schema"]).splitlines():
        server.query(statement)
    server.query("INSERT INTO clrscope.locations SELECT * FROM real.locations")
    copies = f"ARRAY JOIN range({-(-SAMPLES // real['samples'] // SERVICES)}) AS copy"
    for index, root in enumerate(server.query(f"SELECT id FROM real.locations LIMIT {SERVICES}").split()):
        keys = f"day, time, series + {index}, sipHash64(batch, copy, {index})"
        server.query(f"""INSERT INTO clrscope.stacks
                         SELECT day, id + {index}, arrayPushFront(locations, toUInt64({root})) FROM real.stacks""")
        server.query(f"""INSERT INTO clrscope.samples
                         SELECT {keys}, stack + {index}, weight, observations FROM real.samples {copies}""")
        server.query(f"""INSERT INTO clrscope.segments
                         SELECT {keys}, sipHash64(segment, copy, {index}), sipHash64(copy, {index}), 'service {index}',
                         metric, duration, total, lost, is_biased, label_names, label_values
                         FROM real.segments {copies}""")
    server.query("OPTIMIZE TABLE clrscope.samples FINAL")
    samples = json.loads(run([CLRSCOPE, "report", server.url, "--json"]))["samples"]
    runs = [measured([CLRSCOPE, "export", server.url, "--format", "html", "-o", SCRATCH / "fleet.html"])
            for _ in range(7)]
    table("A flame graph from ClickHouse", ["Samples", "Rows", "Stacks", "Time", "Memory of clrscope"],
          [[f"{samples:,}",
            *(f"{int(server.query(f'SELECT count() FROM clrscope.{name}')):,}" for name in ("samples", "stacks")),
            interval([seconds for seconds, _ in runs], " s"), f"{max(size for _, size in runs) / 1e6:,.0f} MB"]])
