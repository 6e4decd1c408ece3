"""The regions and labels of the Clrscope library, and recordings that a program makes of itself."""
import json
import subprocess
from html.parser import HTMLParser

import pytest
from harness import (Recording, ask, clrscope, dotnet, environment, finish, kinds_of, ready, recording_of, roughly,
                     weight_of)
from marked import EXPORT, MARKED, answer_of, by_name, shares
from pages import page_of

BURN = "Suite.Burn.Cpu"


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    made = {}

    def record(version, scale=1):
        if (version, scale) not in made:
            path = tmp_path_factory.mktemp("marked") / "out.clrscope"
            clrscope("run", "-o", path, "--cpu", "--alloc", "--rate", 1000, "--", dotnet(version), MARKED, "regions",
                     env=environment(BURN_SCALE=scale))
            made[version, scale] = Recording(path)
        return made[version, scale]
    return record


def check_shares(recording):
    stacks = [(frames, weight) for frames, weight in recording.stacks("--metric", "cpu") if BURN in frames]
    found = {}
    for frames, weight in stacks:
        path = tuple(frame.split()[1] for frame in frames if frame.startswith("[region] "))
        found[path] = found.get(path, 0) + weight
    truth = {("import",): 20, ("import", "parse"): 40, ("export",): 30, (): 10}
    assert shares(found) == pytest.approx(truth, abs=2)


@pytest.mark.also_on(8, 11)
def test_regions_get_their_shares_across_awaits_and_threads(runtime, marked):
    check_shares(marked(runtime))
    report = marked(runtime).report()
    assert report["unread_regions"] < 0.01 * report["total"]
    assert [row["path"] for row in report["regions"]] == [["import"], ["import", "parse"], [EXPORT]]
    regions = by_name(report["regions"], "alloc")
    assert (regions["import"], regions[EXPORT]) == pytest.approx((300e6, 100e6), rel=0.12)
    # A sample can fall between the start of a label and that of the next one, or of its region.
    burning = [(frames, weight) for frames, weight in marked(runtime).stacks("--group-by", "tenant") if BURN in frames]
    assert {frames[0] for frames, _ in burning if "[region] import" in frames} == {"[label] tenant=a"}
    assert {frames[0] for frames, _ in burning if frames[1].startswith("[region] export")} == {"[label] tenant=b"}
    assert {"tenant=a", "tenant=b"} <= set(by_name(report["labels"], "cpu"))


@pytest.mark.one_runtime
def test_reports_filter_and_group_by_them(runtime, marked):
    recording = marked(runtime)
    regions = by_name(recording.report()["regions"], "cpu")
    for pattern in "par*", "import > parse":
        assert recording.report("--region", pattern)["total"] == regions["parse"]
    allocated = recording.report("--region", "import", "--metric", "alloc")
    assert sum(row["total"] for row in allocated["sizes"]) == allocated["total"]
    labels = by_name(recording.report()["labels"], "cpu")
    assert recording.report("--label", "tenant=b")["total"] == labels["tenant=b"] >= regions[EXPORT]
    assert recording.report("--region", "parse", "--label", "tenant=b")["total"] == 0
    assert weight_of(recording.stacks("--group-by", "tenant"), "[label] tenant=a") == labels["tenant=a"]
    assert weight_of(recording.stacks("--physical"), "[region] import") == 0
    assert "import" in clrscope("report", recording.path, "--region", "improt", status=1).stderr
    assert "tenant" in clrscope("report", recording.path, "--label", "tennant=a", status=1).stderr
    text = clrscope("report", recording.path).stdout
    assert "import > parse" in text and "\x1b" not in text


def test_an_attach_gets_the_regions_that_begin_after_it(runtime, out):
    with ready(dotnet(runtime), MARKED, "attached") as target:
        with recording_of(target.pid, out, "--rate", 1000):
            assert ask(target) == "done\n"
        assert finish(target)[0] == 0
    check_shares(Recording(out))
    [missed] = [each for each in Recording(out).report()["findings"] if each["kind"] == "missed-regions"]
    assert "early" in missed["message"]


def test_without_a_recording_a_region_allocates_nothing(runtime):
    answer = answer_of(runtime, "unrecorded")
    assert (answer["IsRecording"], answer["bytes"]) == (False, 0)


def test_a_program_records_itself(runtime, out):
    assert answer_of(runtime, "itself", out) == {"during": True, "after": False}
    report = Recording(out).report()
    assert report["recording"]["complete"] and "missed-regions" not in kinds_of(report)
    assert Recording(out).seconds(BURN) == Recording(out).seconds(BURN, "--region", "inside") == roughly(0.3)


@pytest.mark.one_runtime
def test_diff_compares_one_region(runtime, marked):
    paths = marked(runtime).path, marked(runtime, 2).path
    total = json.loads(clrscope("diff", *paths, "--region", "parse", "--json").stdout)["total"]
    assert total["verdict"] == "more" and total["change"] == roughly(0.4e9)
    functions = json.loads(clrscope("diff", *paths, "--json").stdout)["functions"]
    assert {each["name"]: each["total"]["verdict"] for each in functions}["[region] parse"] == "more"


class Rendered(HTMLParser):
    """Markdown as GitHub's own parser shows it."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(subprocess.run(["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"],
                                 input=markdown, text=True, capture_output=True, check=True).stdout)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


OWN_TAGS = {"h3", "p", "ul", "li", "strong", "code", "table", "thead", "tbody", "tr", "th", "td"}


@pytest.mark.one_runtime
def test_markdown_has_the_figures_and_names_stay_text(runtime, marked, sample):
    report = Rendered(clrscope("report", marked(runtime).path, "--markdown").stdout)
    assert "table" in report.tags <= OWN_TAGS and r"export <b>|`\x1b[31m" in report.texts
    assert any(text.startswith(BURN) and "Burn.cs:" in text for text in report.texts)
    gate = clrscope("diff", marked(runtime).path, marked(runtime, 2).path, "--markdown", "--fail-over", 20, status=1)
    assert "table" in Rendered(gate.stdout).tags <= OWN_TAGS and "more than 20%" in gate.stdout
    assert Rendered(clrscope("report", sample.path, "--markdown", "--top", 500).stdout).tags <= OWN_TAGS
    clrscope("report", sample.path, "--markdown", "--json", status=2)


@pytest.mark.one_runtime
def test_the_page_shows_them_and_filters_by_them(runtime, marked, browser):
    regions = by_name(marked(runtime).report()["regions"], "cpu")
    with page_of(browser, marked(runtime).path) as page:
        rows = page.show().rows("[data-table=regions]")
        assert {row["name"]: row["total"] for row in rows} == {
            "import": regions["import"], "import > parse": regions["parse"], EXPORT: regions[EXPORT]}
        page.follow("tenant=b")
        assert [row["name"] for row in page.rows("[data-table=regions]")] == [EXPORT]
        page.assert_is_sound()
