"""What stays in a process after each attach, in kB."""
import time
from pathlib import Path

from common import DOTNET, PEER, PROBE, Process, Words, interval, ours, peer, report, table

ATTACHES = 10


def resident_kb(pid: int) -> int:
    """Compiled code is in shared memory."""
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(int(status.split(label)[1].split()[0]) for label in ("RssAnon:", "RssShmem:"))


def growth(options: Words | None) -> str:
    """For each attach, in six rounds after one to warm up. Without options it is the peer's."""
    sizes = []
    with Process([DOTNET, PROBE, "hookloop", 1000]) as target:
        target.line()
        for _ in range(7):
            for _ in range(ATTACHES):
                with peer(target.pid) if options is None else ours(target.pid, *options):
                    target.ask()
            time.sleep(0.2)
            sizes.append(resident_kb(target.pid))
    return interval([(after - before) / ATTACHES for before, after in zip(sizes, sizes[1:])], "", 1)


def main() -> None:
    rows = [["clrscope", 0, growth([])]]
    for pattern in ("Counted.Inlined", "Probe.*"):
        cell = growth(["--calls", pattern])
        rows.append([f"clrscope --calls {pattern}", report()["hooks"]["methods"], cell])
    if PEER.exists():
        rows.append(["dotnet-trace", 0, growth(None)])
    table("What stays after each attach", ["Profiler", "Hooked methods", "kB"], rows)


main()
