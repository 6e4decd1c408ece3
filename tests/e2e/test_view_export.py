"""`export --format page` has the figures of `view`, and needs no server."""
import base64
import gzip
import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from harness import WAREHOUSE, clrscope
from pages import Page, page_of
from selenium.webdriver import Keys
from stored import stored


def exported(browser, recording, path, *options):
    clrscope("export", recording, "--format", "page", "-o", path, *options)
    return Page(browser, path.as_uri())


def data_of(path):
    return gzip.decompress(base64.b64decode(re.search('id="data"[^>]*>([^<]*)', path.read_text())[1])).decode()


def figures(page, state):
    page.show(**state).assert_is_sound()
    return page.driver.execute_script(
        "return [...document.querySelectorAll('main [data-value]')].map(each => each.dataset.value)")


@pytest.mark.parametrize("name, states", [
    ("shop", [{"endpoint": "GET /spiky/{id}"}]),
    pytest.param("warehouse", [{"metric": "alloc", "mine": 1}, {"metric": "locks"}, {"metric": "stalls"}],
                 marks=pytest.mark.slow)], ids=["shop", "warehouse"])
def test_every_view_has_the_figures_of_the_served_page(each_browser, tmp_path, name, states):
    path = stored(name).path
    with page_of(each_browser, path) as served:
        states = [{"view": view, **state} for view in served.show().views() for state in states]
        states += [{"view": "tree", "search": "Thread", "match": 1}, {"view": "flame", "leaves": 1},
                   {"view": "functions", "functions_sort": "-total", "functions_first": 20, "functions_rows": 20}]
        truth = [figures(served, state) for state in states]
    page = exported(each_browser, path, tmp_path / "page.html")
    for state, own in zip(states, truth):
        assert figures(page, state) == own, state
    assert "Source text" in page.show().text("#left-out")
    assert page.all("[name=thread], [name=from], [name=fold]") == []
    assert "leaves that out" in page.show(view="flame", thread="main").text(".failure")


def test_the_page_is_busy_until_its_data_is_unpacked(browser, sample, tmp_path):
    slowly = """const text = Response.prototype.text;
        Response.prototype.text = function () {
            return new Promise(done => setTimeout(done, 500)).then(() => text.call(this));
        }"""
    script = browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": slowly})
    try:
        assert figures(exported(browser, sample.path, tmp_path / "page.html"), {"view": "overview"})
    finally:
        browser.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", script)


def test_names_stay_text_and_links_lead_somewhere(browser, sample, tmp_path):
    page = exported(browser, sample.path, tmp_path / "page.html", "--metric", "wall", "--to", "1.5s")
    assert "to 1.50 s" in page.show().text("#exported")
    assert page.value("#totals") == sample.report("--metric", "wall", "--to", "1.5s")["total"]
    for link in {each.get_attribute("href") for each in page.all("a")}:
        page.show(**dict(parse_qsl(urlsplit(link).fragment))).assert_is_sound()
    page.show(view="functions", search="onerror")
    assert "</script><img src=x" in page.text("#functions mark, #functions .name")
    page.show(view="flame").press(".flame canvas", Keys.DOWN, Keys.ENTER)
    page.assert_is_sound()


def test_source_text_only_on_request(browser, newest, out, tmp_path):
    path = tmp_path / "page.html"
    clrscope("run", "--alloc", "-o", out, "--", newest, WAREHOUSE, 0.5)
    for options in ([], ["--with-source"]):
        page = exported(browser, out, path, *options)
        page.show(view="function", name="Warehouse.Dispatcher.PrintLabel")
        assert page.rows(".source") and ("text +=" in page.text(".source")) == bool(options)
        assert ("text +=" in data_of(path)) == bool(options)
        page.driver.get("about:blank")
    assert "--with-source" in clrscope("export", out, "--format", "page", "--source", tmp_path, status=2).stderr
