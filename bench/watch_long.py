"""One `watch` of 20 services for MINUTES, sending to ClickHouse. Then the server is down for OUTAGE minutes, and
the watch is killed meanwhile."""
import contextlib
import http.client
import json
import os
import signal
import statistics
import tempfile
import threading
import time
from pathlib import Path

from clickhouse import servers
from common import CLRSCOPE, DOTNET, WEB, Process, run, table

MINUTES, OUTAGE = (float(os.environ.get(name, usual)) for name, usual in [("MINUTES", 30), ("OUTAGE", 5)])
LOADED, IDLE, REQUESTS = 16, 4, 20
CAPPED = {**os.environ, "DOTNET_GCgen0size": "400000", "DOTNET_gcServer": "0"}


def keep_asking(urls: list[str]) -> None:
    connections = [http.client.HTTPConnection(url.removeprefix("http://")) for url in urls]
    with contextlib.suppress(OSError):
        while True:
            for connection in connections:
                connection.request("GET", "/products/200")
                connection.getresponse().read()
            time.sleep(1 / REQUESTS - time.monotonic() % (1 / REQUESTS))


def agent_seconds(process: Process) -> float:
    return sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{process.pid}/task").iterdir()
               if (task / "comm").read_text() == "clrscope-agent\n") / 1e9


def sums(source: object) -> list[str]:
    return sorted(run([CLRSCOPE, "export", source, "--since", "1d", "--format", "folded"]).splitlines())


with contextlib.ExitStack() as stack:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    [server] = stack.enter_context(servers())
    services = [stack.enter_context(Process([DOTNET, WEB], env=CAPPED)) for _ in range(LOADED + IDLE)]
    urls = [service.line() for service in services]
    groups = services[:LOADED], services[LOADED:]
    threading.Thread(target=keep_asking, args=[urls[:LOADED]], daemon=True).start()
    time.sleep(min(60, MINUTES * 6))
    before = statistics.mean(service.resident_mb() for service in groups[0])
    command = [CLRSCOPE, "watch", *(service.pid for service in services), "-o", folder, "--clickhouse", server.url]
    watch = stack.enter_context(Process(command))

    def counters() -> list[float]:
        return [time.monotonic(), watch.cpu_seconds(), statistics.mean(each.cpu_seconds() for each in groups[0]),
                *(statistics.mean(map(agent_seconds, group)) for group in groups)]

    rows, last = [], counters()
    for step in range(1, 4):
        time.sleep(MINUTES * 20)
        now = counters()
        seconds, own, loaded, loaded_agent, idle_agent = (end - start for start, end in zip(last, now))
        last = now
        rows.append([f"{step * MINUTES / 3:g} min",
                     *(f"{100 * each / seconds:.3f}%" for each in (loaded, loaded_agent, idle_agent, own)),
                     f"{watch.resident_mb():.0f} MB",
                     f"{statistics.mean(each.resident_mb() for each in groups[0]) - before:.1f} MB"])
    table(f"{len(services)} services, {LOADED} of them at {REQUESTS} requests a second; shares of one CPU",
          ["Until", "A loaded service", "Its agent's thread", "An idle one's", "`watch`", "Its memory",
           "A loaded service's growth"], rows)

    hours = MINUTES / 60
    by_pid = {service.pid: 0 for service in services}
    for path in folder.glob("window/*/*"):
        by_pid[json.loads(run([CLRSCOPE, "report", path, "--json"]))["processes"][0]["pid"]] += path.stat().st_size
    stored = int(server.query("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'clrscope'"))
    table("Bytes for each process and hour", ["Window, loaded", "Window, idle", "ClickHouse, mean"],
          [[*(f"{statistics.mean(by_pid[each.pid] for each in group) / hours / 1e3:,.0f} kB" for group in groups),
            f"{stored / len(services) / hours / 1e3:,.0f} kB"]])

    server.kill()
    time.sleep(OUTAGE * 30)
    watch.popen.kill()
    watch.popen.wait()
    watch = stack.enter_context(Process(command))
    time.sleep(OUTAGE * 30)
    waiting = len(list(folder.glob("spool/*/*")))
    server.start()
    watch.popen.send_signal(signal.SIGTERM)
    watch.popen.wait(120)
    ours, theirs = sums(folder), sums(server.url)
    recording = json.loads(run([CLRSCOPE, "report", folder, "--json"]))
    table(f"The server down for {OUTAGE:g} minutes, and `watch` killed",
          ["Segments in the spool", "Left there", "Stacks", "That differ from the window's",
           "Samples ÷ the kernel's count"],
          [[waiting, len(list(folder.glob("spool/*/*"))), f"{len(ours):,}", len(set(ours) ^ set(theirs)),
            f"{recording['total'] / 1e9 / recording['recording']['kernel_cpu_seconds']:.3f}"]])
