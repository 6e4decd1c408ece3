"""axe-core finds no serious fault in any view, and the keyboard reaches every control."""
import pytest
from conftest import RUNTIMES
from dumps import core_for_every_view
from harness import FULL, ROOT
from pages import page_of
from selenium.webdriver import ActionChains, Keys
from stored import STORED, stored

AUDIT = """const done = arguments[arguments.length - 1];
    axe.run({resultTypes: ["violations"]}).then(({violations}) => done(violations
        .filter(each => ["serious", "critical"].includes(each.impact))
        .map(each => [each.id, each.nodes[0].html, each.nodes[0].failureSummary])))"""
# Long tables take axe-core seconds, and say nothing new.
SHORT = {f"{table}_rows": 8 for table in ("functions", "types", "objects", "statics", "strings", "stacks", "sites",
                                          "requests", "steps", "collections", "compiled", "result", "items")}
STATES = {
    "warehouse": [{"view": "details", "metric": "locks"}, {"view": "function", "name": "Warehouse.Stock.Save",
                                                           "metric": "wall"},
                  {"view": "functions", "base": "self", "base_to": 2, "search": "Warehouse"},
                  {"view": "tree", "search": "Stock"}, {"view": "flame", "to": "soon"}],
    "shop": [{"view": "endpoint", "endpoint": "GET /spiky/{id}"}],
    "core": [{"view": view, "subject": "Bank.Account"} for view in ("object", "objects", "paths")] + [
        {"view": "sql", "query": "SELECT * FROM objects LIMIT 3"}]}


def faults_of(page, states):
    page.driver.execute_script((ROOT / "node_modules/axe-core/axe.min.js").read_text())
    faults = {}
    for number, state in enumerate(states):
        # A plain run gives each view one of the themes.
        for theme in ("light", "dark") if FULL else [("light", "dark")[number % 2]]:
            for fault, *details in page.show(**state, **SHORT, theme=theme).driver.execute_async_script(AUDIT):
                faults.setdefault((fault, state["view"]), (theme, *details))
    return faults


@pytest.mark.parametrize("name", ["warehouse", pytest.param("shop", marks=pytest.mark.slow)])
def test_the_views_of_a_recording(browser, name):
    with page_of(browser, stored(name).path) as page:
        assert faults_of(page, [{"view": view} for view in page.show().views()] + STATES[name]) == {}


@pytest.mark.slow
def test_the_views_of_a_core(browser, tmp_path):
    core = core_for_every_view(RUNTIMES[-1], tmp_path)
    with page_of(browser, core.target, *core.options, "--baseline", STORED / "store.clrheap") as page:
        assert faults_of(page, [{"view": view} for view in page.show().views()] + STATES["core"]) == {}


def test_tab_reaches_every_control_and_each_chart_answers_keys(browser):
    controls = "main :is(a[href], button:enabled, input, select, [tabindex='0'])"
    with page_of(browser, stored("warehouse").path) as page:
        page.show(view="timeline", to=2)
        browser.execute_script("""window.left = new Set(document.querySelectorAll(arguments[0]));
            addEventListener("focusin", event => left.delete(event.target))""", controls)
        ActionChains(browser).send_keys(Keys.TAB * (len(page.all(controls)) + 20)).perform()
        assert browser.execute_script("return [...left].map(each => each.outerHTML)") == []
        page.press("[data-series=cpu] [tabindex='0']", Keys.RIGHT)
        assert "from 0 s to " in page.find("#tooltip").text
        page.press(".lane.thread a", Keys.ENTER)
        assert "thread" in page.state()
