"""Reports and exports agree with each other, and keep the target's text as text."""
import collections

import pytest
from harness import clrscope
from selenium.webdriver import ActionChains, Keys

# The longest run of pixels in the colour of a match: its part of the width, and its middle from that of the canvas.
WIDEST_MATCH = """
    const canvas = document.querySelector("canvas");
    const {data, width, height} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const colour = parseInt(getComputedStyle(document.documentElement).getPropertyValue("--found").trim().slice(1), 16);
    let best = {share: 0};
    for (let at = 0, run = 0; at < width * height; at++) {
        const isMatch = (data[4 * at] << 16 | data[4 * at + 1] << 8 | data[4 * at + 2]) === colour;
        run = isMatch ? (at % width ? run : 0) + 1 : 0;
        if (run && (run + 1) / width > best.share) {
            best = {share: (run + 1) / width, x: Math.round(at % width - run / 2 - width / 2),
                    y: Math.round(at / width + 8 - height / 2)};
        }
    }
    return best;
"""


@pytest.mark.parametrize("metric", ["cpu", "wall"])
def test_json_agrees_with_folded_stacks(sample, metric):
    report = sample.report("--metric", metric)
    own, total = collections.Counter(), collections.Counter()
    for frames, weight in sample.stacks("--metric", metric):
        names = [frame.removesuffix("_[i]") for frame in frames]
        own[names[-1]] += weight
        total.update(dict.fromkeys(names, weight))
    assert sum(own.values()) == report["total"] == sum(report["categories"].values())
    assert report["total"] == sum(thread["total"] for thread in report["threads"])
    assert (report["metric"], report["unit"]) == (metric, "nanoseconds")
    managed = {each["name"]: (each["self"], each["total"]) for each in report["functions"] if each["kind"] == "managed"}
    assert managed == {name: (own[name], total[name]) for name in managed} != {}


@pytest.mark.parametrize("metric", ["cpu", "wall"])
def test_time_ranges_add_up(sample, metric):
    before, after, whole = (sample.report("--metric", metric, *options)["total"]
                            for options in (["--to", "500ms"], ["--from", "0.5"], []))
    assert before + after == pytest.approx(whole, rel=1e-3) and 0 < before < whole


def test_callers_and_callees(sample):
    detail = sample.report("--function", "Burn.For")["function"]
    assert sum(caller["total"] for caller in detail["callers"]) == detail["total"]
    assert "Probe.Names.Fetch" in [caller["name"] for caller in detail["callers"]]
    assert detail["callees"][0]["name"] == "Probe.Burn.Repeat"


@pytest.mark.parametrize("command", [
    ["report", "--full", "--top", "500"], ["report", "--json"], ["report", "--function", "onerror"],
    ["export", "--format", "folded"], ["export", "--format", "html"],
], ids=" ".join)
def test_names_cannot_reach_the_terminal(sample, command):
    output = clrscope(command[0], sample.path, *command[1:]).stdout
    assert "onerror" in output and "\x1b" not in output and "\nñ" not in output


def test_the_flame_graph_zooms_and_searches(sample, browser, tmp_path):
    page = tmp_path / "flame.html"
    clrscope("export", sample.path, "--format", "html", "-o", page)
    browser.get(page.as_uri())
    report = sample.report()
    share = sample.functions()["Probe.Names.Run.Local"]["total"] / report["total"]

    def find(selector):
        return browser.find_element("css selector", selector)

    def match_share():
        return browser.execute_script(WIDEST_MATCH)["share"]

    def click_match():
        match = browser.execute_script(WIDEST_MATCH)
        ActionChains(browser).move_to_element_with_offset(find("canvas"), match["x"], match["y"]).click().perform()
        next_frames()

    def next_frames():
        browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    find("#search").send_keys("Run.Local")
    next_frames()
    assert f"({100 * share:.1f}%)" in find("#matched").text
    assert match_share() == pytest.approx(share, abs=0.002)
    click_match()
    assert match_share() == pytest.approx(1, abs=0.002)
    find("#reset").click()
    next_frames()
    assert match_share() < 0.5

    find("#search").send_keys(Keys.ESCAPE, "/onerr.r/")
    next_frames()
    click_match()
    assert "</script><img src=x" in find("#frame").text
    assert browser.find_elements("css selector", "img") == [] and browser.title.startswith("Probe")
