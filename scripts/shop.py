"""What is true of tests/programs/Shop by construction, for the tests and the benchmarks."""
from collections import defaultdict
from pathlib import Path

SHOP = Path(__file__).resolve().parents[1] / "build/dotnet/bin/Shop/release/Shop.dll"
PATHS = ["/task", "/value/7", "/all", "/run", "/stream", "/plain"]
# By the method of Burn: its endpoint, and the service's own methods above it.
TRUTH: dict[str, tuple[str, list[str]]] = {
    "Task": ("GET /task", ["Chains.ByTask", "Chains.Middle", "Helper.Work"]),
    "Value": ("GET /value/{id}", ["Chains.ByValueTask", "Chains.Outer", "Chains.Pooled", "Helper.Work"]),
    "Pooled": ("GET /value/{id}", ["Chains.ByValueTask", "Chains.Outer", "Chains.Pooled"]),
    "All": ("GET /all", ["Chains.ByWhenAll", "Chains.Branch", "Helper.Work"]),
    "Run": ("GET /run", ["Chains.ByRun"]),
    "RunAsync": ("GET /run", ["Chains.ByRun", "Chains.Started", "Helper.Work"]),
    "Stream": ("GET /stream", ["Chains.ByIterator", "Chains.Items", "Helper.Work"]),
    "Item": ("GET /stream", ["Chains.ByIterator", "Chains.Items"]),
    "Plain": ("GET /plain", []),
}
UNKNOWN_ENDPOINTS = ("[endpoint] (unread)", "[endpoint] (not seen)")


def load_command(url: str, folder: Path, paths: list[str], seconds: int, connections: int = 8) -> list[str]:
    """`wrk` asks for the paths in turn."""
    script = folder / "paths.lua"
    script.write_text(f"paths = {{{', '.join(map(repr, paths))}}}\nturn = 0\n"
                      "request = function() turn = turn + 1 return wrk.format(nil, paths[turn % #paths + 1]) end\n")
    return ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", str(script), url]


def verdicts(stacks: list[tuple[list[str], float]]) -> dict[str, dict[str, float]]:
    """For each method of Burn, the weight whose chain and endpoint are right, marked as unknown, or wrong."""
    found: dict[str, dict[str, float]] = {}
    for marked, weight in stacks:
        frames = [frame.removesuffix("_[i]") for frame in marked]
        # A thread that is held up may find its timer over, and then runs the iterator from `MoveNextAsync`.
        own = [frame.removeprefix("Shop.") for frame in frames
               if frame.startswith("Shop.") and frame != "Shop.Chains.Items.MoveNextAsync"]
        leaf = next((at for at, frame in enumerate(own) if frame.removeprefix("Burn.") in TRUTH), None)
        if leaf is None:
            continue
        name = own[leaf].removeprefix("Burn.")
        endpoint, chain = TRUTH[name]
        has_end = chain[len(chain) - leaf:] == own[:leaf]
        is_whole = has_end and leaf == len(chain) and any("HttpProtocol.ProcessRequests" in frame for frame in frames)
        is_marked = bool({"[lost awaiter]", "[not awaited]", "[truncated]"} & set(frames[:2]))
        sums = found.setdefault(name, defaultdict(float))
        sums["all"] += weight
        sums["chain " + ("right" if is_whole else "marked" if has_end and is_marked else "wrong")] += weight
        is_unknown = frames[0] in UNKNOWN_ENDPOINTS or not frames[0].startswith("[endpoint]")
        sums["endpoint " + ("right" if frames[0] == f"[endpoint] {endpoint}" else
                            "marked" if is_unknown else "wrong")] += weight
    return found
