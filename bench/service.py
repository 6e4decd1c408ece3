"""How whole and how well named the stacks of an ASP.NET Core service under load are."""
import time

from common import DOTNET, PEER, WEB, Process, Stacks, load_on, our_stacks, ours, peer, peer_stacks, report, table

SECONDS = 15


def named_share(stacks: Stacks) -> str:
    """Of the frames that are not known to be native."""
    managed = nameless = 0.0
    native = {item["name"] for item in report()["functions"] if item["kind"] in ("native", "nameless")}
    for frames, seconds in stacks:
        managed += seconds * sum(frame not in native for frame in frames)
        nameless += seconds * sum(frame not in native and frame.endswith(("?", "[unknown]")) for frame in frames)
    return f"{100 - 100 * nameless / managed:.3f}%"


def main() -> None:
    rows = []
    with Process([DOTNET, WEB]) as service, load_on(service):
        for rate in (250, 2000):
            with ours(service.pid, "--rate", rate):
                time.sleep(SECONDS)
            found = report()
            counters = found["recording"]
            rows.append([f"clrscope, {rate} Hz", found["samples"], found["lost"],
                         f"{100 - 100 * found['truncated'] / found['samples']:.3f}%", named_share(our_stacks()),
                         f"{found['total'] / 1e9 / counters['kernel_cpu_seconds']:.3f}",
                         f"{100 * counters['agent_cpu_seconds'] / counters['kernel_cpu_seconds']:.2f}%",
                         f"{100 * counters['recorder_cpu_seconds'] / counters['kernel_cpu_seconds']:.2f}%"])
        if PEER.exists():
            with peer(service.pid) as profiler:
                before = service.cpu_seconds(), profiler.cpu_seconds()
                time.sleep(SECONDS)
                kernel, recorder = service.cpu_seconds() - before[0], profiler.cpu_seconds() - before[1]
            stacks = peer_stacks()
            rows.append(["dotnet-trace", "", "", "not told", named_share(stacks),
                         f"{sum(seconds for _, seconds in stacks) / kernel:.3f}", "",
                         f"{100 * recorder / kernel:.2f}%"])
    table("ASP.NET Core service under load",
          ["Profiler", "Samples", "Lost", "Reach their root", "Managed frames named", "Total ÷ kernel's",
           "Agent thread's CPU", "Recorder's CPU"], rows)


main()
