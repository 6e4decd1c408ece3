"""What --async, --requests and --awaits add to the CPU time of a service."""
import json
import os
import time

from common import SCRATCH, Process, peer, table
from shop import PATHS, SHOP, load_command
from twins import HEADS, PINNED, Profiler, compare, profiler, requests

FLAGS = {"endpoints of known cost": ["--cpu", "--async --requests", "--cpu --awaits --requests"],
         "an empty endpoint": ["--async", "--async --requests"]}
PEERS: dict[str, Profiler] = {
    "dotnet-trace, the requests' events": lambda pid: peer(pid, "--providers", "Microsoft.AspNetCore.Hosting:1:4")}


def rows_of(name: str, paths: list[str]) -> list[list[str]]:
    command = [*PINNED, SHOP, "--count=true"]
    with Process(command) as one, Process(command) as other, \
            Process(load_command(one.line(), SCRATCH, paths, 36_000)), \
            Process(load_command(other.line(), SCRATCH, paths, 36_000)):
        time.sleep(25)
        before = json.loads(one.ask())[0], one.cpu_seconds()
        time.sleep(3)
        each = (one.cpu_seconds() - before[1]) / (json.loads(one.ask())[0] - before[0])
        return compare(f"{name.capitalize()}, {each * 1e6:,.0f} µs a request", (one, other), requests,
                       {**{f"`{flags}`": profiler(flags) for flags in FLAGS[name]}, **PEERS})


table("Cost of awaiters and requests", HEADS,
      [row for name, paths in zip(FLAGS, [PATHS, ["/empty"]]) if os.environ.get("ONLY", "") in name
       for row in rows_of(name, paths)])
