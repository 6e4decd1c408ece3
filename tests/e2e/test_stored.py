"""What an earlier release has left behind opens whole, with the totals that that release reported."""
import json
import shutil

import pytest
from clickhouse import PROGRAM, servers
from harness import Recording, clrscope
from stored import STORED, totals_of
from watching import busy, summed, watching

TOTALS = json.loads((STORED / "totals.json").read_text())
# That release ended a wait early if it was still open at the end of the recording and its thread had waited for a
# processor. With these totals, the timed part is the sum of the waits in the file.
TOTALS["warehouse.clrscope"]["metrics"]["locks"].update(
    total=2207692575, own=2197227331, threads=[564818, 662962199, 672784157, 871381401])
TOTALS["window"]["metrics"]["locks"].update(
    total=1706451911, own=1700100945, threads=[537255075, 540344755, 628852081], samples=53)
# Otherwise a server is asked for the last hour only.
EVER = ["--since", "2020-01-01"]


@pytest.fixture
def window(tmp_path):
    return shutil.copytree(STORED / "window", tmp_path / "window")


def test_the_files_have_every_metric_between_them():
    assert {path.name for path in STORED.iterdir()} == {*TOTALS, "schema.sql", "totals.json"}
    assert {metric for totals in TOTALS.values() for metric, each in totals.get("metrics", {}).items()
            if each["total"] > 0} == {"cpu", "wall", "alloc", "live", "nativemem", "gc", "jit", "locks", "exceptions",
                                      "stalls", "calls", "calltime", "awaits"}
    assert TOTALS["shop.clrscope"]["requests"]["GET /spiky/{id}"] == 200
    assert TOTALS["events.clrscope"]["events"]["Probe-Shop/Ordered"] == 7


@pytest.mark.parametrize("name", TOTALS)
def test_a_file_opens_whole_with_its_totals(name):
    assert totals_of(STORED / name) == TOTALS[name]
    command = ["heap", "stats"] if name.endswith(".clrheap") else ["report"]
    assert clrscope(*command, STORED / name).stderr == ""


def test_watch_goes_on_in_the_window(window, newest):
    with busy(newest) as target, watching(window, target.pid) as watch:
        watch.wait_for_segments(1)
    old, new = (watch.window.report("--label", f"service={name}")["total"] for name in ("warehouse", "Probe"))
    assert old == TOTALS["window"]["metrics"]["cpu"]["total"] and new > 0
    assert watch.window.report()["total"] == old + new


@pytest.mark.needs(PROGRAM)
def test_tables_of_the_stored_schema_take_old_and_new_segments(window, newest):
    (window / "spool/clickhouse").mkdir(parents=True)
    for path in window.glob("window/*/*"):
        shutil.copy(path, window / "spool/clickhouse")
    with servers() as [server]:
        for statement in (STORED / "schema.sql").read_text().splitlines():
            server.query(statement)
        with busy(newest) as target, watching(window, target.pid, "--all", "--clickhouse", server.url) as watch:
            watch.wait_for_segments(2)
        assert watch.spooled() == [] and "cannot" not in watch.messages()
        fleet = Recording(server.url)
        assert fleet.seconds("Probe.Burn.Spin") > 0
        for metric, totals in TOTALS["window"]["metrics"].items():
            assert fleet.report("--metric", metric, "--label", "service=warehouse", *EVER)["total"] == totals["total"]
            assert summed(fleet.stacks("--metric", metric, *EVER)) == summed(watch.window.stacks("--metric", metric))
