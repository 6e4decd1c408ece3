"""Every view that the page offers works on other tools' files, with the figures of the reports."""
import pytest
from conftest import RUNTIMES
from harness import Recording, clrscope
from heaps import Heap, planted
from pages import page_of
from test_nettrace import RUNTIME, SAMPLER, trace_of


def visit_all(page, **state):
    views = page.show().views()
    for view in views:
        page.show(view=view, **state).assert_is_sound()
    return views


@pytest.mark.slow
def test_a_nettrace(browser, tmp_path):
    trace = trace_of(RUNTIMES[-1], tmp_path / "trace", f"{SAMPLER},{RUNTIME}", "happenings")
    with page_of(browser, trace.path) as page:
        assert "timeline" in visit_all(page)
        for metric in trace.report()["recording"]["metrics"]:
            total = trace.report("--metric", metric)["total"]
            assert page.show(view="details", metric=metric).value("#totals") == total
            page.assert_is_sound()


@pytest.mark.parametrize("form", ["folded", "pprof"])
def test_stacks_without_times(browser, sample, tmp_path, form):
    clrscope("export", sample.path, "--format", form, "-o", tmp_path / form)
    with page_of(browser, tmp_path / form, "--baseline", tmp_path / form) as page:
        assert "timeline" not in visit_all(page, base="file")
        assert page.show(view="flame").value("#frame") == Recording(tmp_path / form).report()["total"]


def test_a_gcdump(browser, tmp_path):
    with planted(RUNTIMES[-1], "roots") as target:
        clrscope("export", target.pid, "--format", "gcdump", "-o", tmp_path / "heap")
    heap = Heap(tmp_path / "heap")
    with page_of(browser, heap.target, "--baseline", heap.target) as page:
        assert "strings" not in visit_all(page)
        assert page.show(view="types").value("#heap-totals") == heap.json("stats")["bytes"]
        assert "free" not in page.text("#heap-totals")
        address = heap.json("objects", "Shop.ByStatic")["objects"][0]["address"]
        for view in ["object", "paths"]:
            assert "Shop.ByStatic" in page.show(view=view, subject=address).text("main")
            page.assert_is_sound()
