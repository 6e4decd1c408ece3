"""Whether samples get the right awaiters and endpoint, and whether awaited time is right."""
import json
import time
from collections.abc import Sequence

from common import DOTNET, SCRATCH, Process, our_stacks, ours, report, run, table
from servers import postgres
from shop import PATHS, SHOP, TRUTH, load_command, verdicts

SECONDS = 20


def measure(service: Process, url: str, paths: list[str], *options: object) -> dict[str, float]:
    """Returns what the service has measured itself."""
    with ours(service.pid, *options):
        service.ask()
        run(load_command(url, SCRATCH, paths, SECONDS))
        time.sleep(0.5)
        truth: dict[str, float] = json.loads(service.ask())
    return truth


def chains_row(title: str, truth: dict[str, float]) -> Sequence[object]:
    found = verdicts(our_stacks())
    total = sum(each["all"] for each in found.values())
    errors = [sum(found[leaf]["all"] / total - truth[leaf] / sum(truth.values())
                  for leaf, (own, _) in TRUTH.items() if own == endpoint)
              for endpoint in {own for own, _ in TRUTH.values()}]
    return [title, f"{report()['samples']:,}",
            *(" / ".join(f"{100 * sum(each[f'{what} {verdict}'] for each in found.values()) / total:.2f}%"
                         for verdict in ("right", "marked", "wrong")) for what in ("endpoint", "chain")),
            f"{100 * max(abs(error) for error in errors):.1f}"]


def of_chains() -> None:
    rows = []
    for title, argument, rate in [("Default", "", 250), ("`--rate 1000`", "", 1000),
                                  ("The same, without a logger", "--quiet=true", 1000),
                                  ("The same, compacting all the time", "--compact=true", 1000)]:
        with Process([DOTNET, SHOP, *argument.split()]) as service:
            url = service.line()
            run(load_command(url, SCRATCH, PATHS, 5))
            rows.append(chains_row(title, measure(service, url, PATHS, "--async", "--requests", "--rate", rate)))
    table("Awaiters and endpoints", ["Case", "Samples", "Endpoint: right / marked / wrong", "Chain: the same",
                                     "Worst endpoint's share, points off"], rows)


def of_awaits() -> None:
    with postgres() as server, Process([DOTNET, SHOP, f"--database={server.connection}"]) as service:
        url = service.line()
        run(load_command(url, SCRATCH, ["/waits"], 5))
        truth = measure(service, url, ["/waits"], "--awaits", "--requests")
    found = {each["kind"]: each["total"] / 1e9 for each in report("--endpoint", "GET /waits")["awaited"]}
    table("Awaited time", ["", *truth],
          [["By the program's clock", *(f"{each:.1f} s" for each in truth.values())],
           ["Error", *(f"{100 * (found[kind] / truth[kind] - 1):+.1f}%" for kind in truth)]])


of_chains()
of_awaits()
