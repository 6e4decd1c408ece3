"""The time and the memory to sum the CPU samples of an ETW trace by call stack, beside TraceEvent."""
import multiprocessing
import os
from pathlib import Path

import etl_files
from common import BUILD, CLRSCOPE, DOTNET, TRACE, Words, interval, measured, table

SOURCE = Path(os.environ.get("CLRSCOPE_OUTSIDE_FILES", BUILD.parents[1] / "shared/outside")) / "net.4.5.2.x64.etl.zip"
ORACLE = BUILD / "dotnet/bin/Oracle/release/Oracle.dll"
ROUNDS = int(os.environ.get("ROUNDS", 5))
ETL, BTL = TRACE.with_suffix(".etl"), TRACE.with_suffix(".btl")


def write(copies: int) -> int:
    header, *rest = etl_files.events_of_archive(SOURCE)
    length = etl_files.ticks_of(rest[-1]) - etl_files.ticks_of(header) + 1
    events = [header, *(etl_files.later(event, copy * length) for copy in range(copies) for event in rest)]
    ETL.write_bytes(b"".join(etl_files.buffers_of(events)))
    BTL.write_bytes(etl_files.as_btl(events))
    return len(events)


def compare(copies: int) -> None:
    # A child's largest resident size starts as that of its parent.
    with multiprocessing.Pool(1) as pool:
        count = pool.apply(write, [copies])
    ours, theirs = zip(*((measured([CLRSCOPE, "export", ETL, "--format", "folded", "--addresses"]),
                          measured([DOTNET, ORACLE, BTL])) for _ in range(ROUNDS)))
    rows: list[Words] = [
        [name, interval([each[0] for each in own], " s"), interval([each[1] / 1e6 for each in own], " MB", 0)]
        for name, own in [("clrscope", ours), ("TraceEvent", theirs)]]
    ratios = [[other[at] / own[at] for own, other in zip(ours, theirs)] for at in (0, 1)]
    rows.append(["TraceEvent ÷ clrscope", *(interval(each, "×", 1) for each in ratios)])
    table(f"A trace of {ETL.stat().st_size / 1e6:.0f} MB with {count:,} events", ["", "Time", "Memory"], rows)
    for path in [ETL, BTL, BTL.with_suffix(".btl.etlx")]:
        path.unlink()


if SOURCE.exists():
    compare(1)
    compare(10)
else:
    print("etl_speed is skipped: CLRSCOPE_OUTSIDE_FILES does not have PerfView's test inputs.")
