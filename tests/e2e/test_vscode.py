"""The extension, installed from its package into a real VS Code that runs in the browser."""
import contextlib
import json
import re
import secrets
import signal

import pytest
from harness import BUILD, HEAPS, PROBE, clrscope, environment, output_of, ready, started, wait_until
from dumps import troubled
from projects import Project, line_with
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys

SERVER = [BUILD / "consumers/code-server" / path for path in ("bin/node", "share/code-server/out/node/entry.js")]
pytestmark = [pytest.mark.install, pytest.mark.needs(*SERVER)]
SETTINGS = {"security.workspace.trust.enabled": False, "workbench.startupEditor": "none",
            "chat.disableAIFeatures": True, "telemetry.telemetryLevel": "off", "extensions.autoCheckUpdates": False,
            "editor.minimap.enabled": False, "extensions.ignoreRecommendations": True,
            "workbench.secondarySideBar.defaultVisibility": "hidden", "terminal.integrated.gpuAcceleration": "off",
            "workbench.reduceMotion": "on", "editor.cursorBlinking": "solid",
            "clrscope.recordOptions": ["--cpu", "--exceptions"]}
PROGRAM = """\
string[] names = [.. Enumerable.Range(0, 1000).Select(number => $"customer {number}")];
int found = 0;
for (var watch = System.Diagnostics.Stopwatch.StartNew(); watch.ElapsedMilliseconds < 3000;)
{
    found += Search.Find(names);
    found += Search.Parse("many");
}
Console.WriteLine(found);

static class Search
{
    public static int Find(string[] names)
    {
        int found = 0;
        foreach (string name in names)
        {
            found += name.ToUpperInvariant().Length;
        }
        return found;
    }

    public static int Parse(string text)
    {
        try { return int.Parse(text); }
        catch (FormatException) { return 0; }
    }
}
"""
TESTS = """\
public class SlowTests
{
    [Fact]
    public void Sorts()
    {
        int[] numbers = [.. Enumerable.Range(0, 5_000_000)];
        Random.Shared.Shuffle(numbers);
        Array.Sort(numbers);
    }

    [Fact]
    public void Other() => Assert.Fail("It was not chosen.");
}
"""
# What stands at the end of each visible line of the editor, by the line's text.
MARKS = """return Object.fromEntries([...document.querySelectorAll(".editor-instance .view-line")].map(line => [
    line.textContent.replaceAll("\\u00a0", " ").trim(),
    [...line.querySelectorAll("span")].map(each => getComputedStyle(each, "::after").content)
        .find(text => text.includes("%"))
]).filter(([, mark]) => mark))"""


class Editor:
    def __init__(self, driver, address):
        self.driver, self.address = driver, address

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)", selector)

    def wait_for(self, selector, text="", seconds=120):
        try:
            wait_until(lambda: any(text in each for each in self.texts(selector)), seconds)
        except AssertionError:
            pytest.fail(f"no {selector} with {text!r} in:\n{self.driver.find_element('tag name', 'body').text}")

    def open_folder(self, folder):
        self.driver.get(f"{self.address}?folder={folder}")
        self.wait_for(".explorer-folders-view .monaco-list-row")

    def answer(self, text, choice=None):
        """Types into the box at the top, and accepts the choice that then comes first."""
        self.wait_for(".quick-input-widget:not([style*='display: none']) input")
        box = self.driver.find_element("css selector", ".quick-input-widget input")
        box.send_keys(Keys.CONTROL, "a")
        box.send_keys(text)
        if choice:
            self.wait_for(".quick-input-list .monaco-list-row.focused", choice)
        box.send_keys(Keys.ENTER)

    def go(self, text, choice):
        self.driver.execute_script("document.activeElement.blur()")
        ActionChains(self.driver).send_keys(Keys.F1).perform()
        self.answer(text, choice)

    def run(self, command):
        self.go(f">{command}", command)

    def open(self, name, line=None):
        self.wait_for(".explorer-item", name)
        self.driver.find_element("css selector", f".explorer-folders-view [aria-label='{name}']").click()
        self.wait_for(".tab.active", name)
        if line:
            self.wait_for(".editor-instance .view-line")
            self.go(f":{line}", f"line {line}")

    def marks(self):
        return self.driver.execute_script(MARKS)

    def mark_of(self, part):
        wait_until(lambda: any(part in line for line in self.marks()), 240)
        [mark] = [mark for line, mark in self.marks().items() if part in line]
        return mark

    def problems(self):
        self.run("Problems: Focus on Problems View")
        self.wait_for(".markers-panel .marker-message")
        return "\n".join(self.texts(".markers-panel .monaco-list-row"))

    def enters_page(self):
        self.driver.switch_to.default_content()
        with contextlib.suppress(NoSuchElementException, StaleElementReferenceException):
            for selector in ("iframe.webview.ready", "#active-frame"):
                self.driver.switch_to.frame(self.driver.find_element("css selector", selector))
            return bool(self.texts("body[aria-busy=false] main"))
        return False

    @contextlib.contextmanager
    def page(self):
        wait_until(self.enters_page, 240)
        yield self.driver
        self.driver.switch_to.default_content()


@pytest.fixture(scope="module")
def editor(packages, browser, tmp_path_factory):
    home = tmp_path_factory.mktemp("vscode")
    (home / "User").mkdir()
    (home / "User/settings.json").write_text(json.dumps(SETTINGS))
    command = [*SERVER, "--user-data-dir", home, "--config", home / "config.yaml"]
    output_of(*command, "--install-extension", *packages.glob("*.vsix"))
    password = secrets.token_hex()
    variables = environment(PASSWORD=password, EXTENSIONS_GALLERY="{}", MSBUILDDISABLENODEREUSE=1,
                            UseSharedCompilation="false")
    with started(*command, "--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check",
                 "--disable-proxy", env=variables) as server:
        address = next(found[0] for line in server.stdout if (found := re.search(r"http://127\.0\.0\.1:\d+/", line)))
        browser.set_window_size(1900, 1200)
        browser.get(address)
        browser.find_element("name", "password").send_keys(password, Keys.ENTER)
        wait_until(lambda: "login" not in browser.current_url)
        yield Editor(browser, address)
        browser.get("about:blank")
        server.send_signal(signal.SIGTERM)
        server.wait(60)


def test_a_project_shows_its_hot_line_and_its_finding_and_the_page_opens_its_source(editor, tmp_path):
    project = Project(tmp_path / "Search", "console")
    (project.folder / "Program.cs").write_text(PROGRAM)
    editor.open_folder(project.folder)
    editor.open("Program.cs")
    editor.run("clrscope: Profile Project")
    share = float(re.search(r"([\d.]+)%", editor.mark_of("ToUpperInvariant"))[1])
    assert share > 40 and "CPU time" in editor.mark_of("int.Parse")
    assert re.search(rf"exception-storm.*Ln {line_with(PROGRAM, 'int.Parse')},", editor.problems())
    line = line_with(PROGRAM, "ToUpperInvariant")
    with editor.page() as page:
        page.find_element("link text", f"Program.cs:{line}").click()
    editor.driver.find_element("css selector", ".tab[data-resource-name='Program.cs']").click()
    editor.wait_for("#status\\.editor\\.selection", f"Ln {line},")
    ActionChains(editor.driver).send_keys("found++;").perform()
    wait_until(lambda: not any("ToUpperInvariant" in each for each in editor.marks()))
    editor.run("File: Revert File")
    with editor.page() as page:
        page.find_element("css selector", "select[name=metric] option[value=exceptions]").click()
    wait_until(lambda: [mark[1:7] for mark in editor.marks().values()] == ["100.0%"])


def test_the_test_at_the_cursor_is_profiled_alone(editor, tmp_path):
    project = Project(tmp_path / "Tested", "xunit")
    (project.folder / "UnitTest1.cs").write_text(TESTS)
    editor.open_folder(project.folder)
    editor.open("UnitTest1.cs", line_with(TESTS, "Shuffle"))
    editor.run("clrscope: Profile Test at Cursor")
    assert float(re.search(r"([\d.]+)%", editor.mark_of("Array.Sort"))[1]) > 40
    with editor.page():
        editor.wait_for("[data-table=tests]", "SlowTests.Sorts")
        assert not any("Other" in each for each in editor.texts("select[name=test] option"))


def test_it_attaches_and_takes_a_snapshot(editor, newest, tmp_path):
    (tmp_path / "empty").touch()
    editor.open_folder(tmp_path)
    with ready(newest, PROBE, "serve") as target:
        editor.run("clrscope: Record Running Process")
        editor.answer(str(target.pid), "Probe")
        editor.wait_for(".quick-input-title", "Record Probe")
        editor.answer("1s")
        with editor.page():
            editor.wait_for("main", "Probe.Burn.Spin")
    editor.run("View: Close All Editors")
    with ready(newest, HEAPS, "store") as target:
        editor.run("clrscope: Take Heap Snapshot")
        editor.answer(str(target.pid), "Heaps")
        with editor.page():
            editor.wait_for("main", "Shop.Order")


def test_a_core_shows_its_deadlock_and_another_file_an_error(editor, tmp_path):
    with troubled("10.0.15", "deadlock=monitor") as target:
        clrscope("dump", "capture", target.pid, "-o", tmp_path / "hung.core")
    (tmp_path / "text.clrscope").write_text("no recording\n")
    editor.open_folder(tmp_path)
    editor.open("hung.core")
    assert "deadlock" in editor.problems()
    with editor.page() as page:
        page.find_element("link text", "Stacks").click()
        editor.wait_for("a.in-source", "Deadlocks.cs:")
        page.find_element("partial link text", "Deadlocks.cs:").click()
    editor.wait_for(".tab", "Deadlocks.cs")
    editor.open("text.clrscope")
    editor.wait_for(".monaco-editor-pane-placeholder, .monaco-dialog-box", "text.clrscope")
