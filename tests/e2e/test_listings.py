"""`report --asm`: source, IL and machine code, and source text from a PDB."""
import re
import shutil

import pytest
from conftest import RUNTIMES
from harness import LISTED, ROOT, Recording, clrscope, dotnet, environment, ready, record, roughly, weight_of
from pages import page_of

SOURCES = ROOT / "tests/programs/Listed"
# Without on-stack replacement, a loop runs in each tier for long enough to be sampled.
EACH_TIER = {"DOTNET_TC_OnStackReplacement": 0, "DOTNET_TC_QuickJitForLoops": 1, "DOTNET_TC_CallCounting": 1}


def versions_of(recording, name, *options):
    return recording.report("--function", name, "--asm", *options)["function"]["code"]["versions"]


def instructions_of(version):
    return [each for statement in version["statements"] for each in statement["instructions"]]


def heaviest_statement(version):
    return max(version["statements"], key=lambda statement: sum(each["total"] for each in statement["instructions"]))


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    """A recording of a copy of the program, and the copy's folder."""
    folder = tmp_path_factory.mktemp("listed") / "program"
    shutil.copytree(LISTED.parent, folder)
    clrscope("run", "-o", folder.parent / "out", "--rate", 1000, "--", dotnet(RUNTIMES[-1]), folder / LISTED.name, 1)
    return Recording(folder.parent / "out"), folder


@pytest.mark.also_on(8, 11)
def test_each_tier_has_the_code_that_the_jit_has_printed(runtime, out, tmp_path):
    shutil.copytree(LISTED.parent, tmp_path / "program")
    printed = tmp_path / "jit.txt"
    clrscope("run", "-o", out, "--rate", 2000, "--", dotnet(runtime), tmp_path / "program" / LISTED.name, 1.5,
             env=environment(**EACH_TIER, DOTNET_JitDisasm="Divide", DOTNET_JitStdOutFile=printed))
    shutil.rmtree(tmp_path / "program")
    truth = [re.findall(r"^ {7}([a-z]\w*)", re.sub(r".*align .*", "", text), re.M)
             for text in printed.read_text().split("; Assembly listing for method")[1:]]
    versions = {each["tier"]: each for each in versions_of(Recording(out), "Embedded.Divide")}
    assert {"unoptimised", "optimised"} <= set(versions)
    for version in (versions["unoptimised"], versions["optimised"]):
        shown = [each["text"].split()[0] for each in instructions_of(version)]
        # Disassemblers differ on the names of conditions, and the JIT does not print padding.
        assert [name[0] for name in shown if name != "nop"] in [
            [name[0] for name in names if name != "nop"] for names in truth]
        assert sum(each["self"] for each in instructions_of(version)) == version["self"]
    assert sum(each["self"] for each in versions.values()) == Recording(out).functions()[
        "Listed.Embedded.Divide"]["self"]


def test_the_cost_is_at_the_slow_instruction_with_its_il_and_its_line(listed):
    version = versions_of(listed[0], "Embedded.Divide")[0]
    instructions, statement = instructions_of(version), heaviest_statement(version)
    at = next(at for at, each in enumerate(instructions) if each["text"].startswith("div "))
    assert instructions[at]["self"] + instructions[at + 1]["self"] > version["self"] / 2
    assert instructions[at] in statement["instructions"] and any(line.endswith(": rem.un") for line in statement["il"])
    assert statement["source"].endswith("// the division") and statement["file"] == "/no such/folder/Embedded.cs"
    labels = {f"L{each['offset']:04x}" for each in instructions}
    jumps = {each["text"].split()[1] for each in instructions if each["text"].startswith("j")}
    assert jumps and jumps <= labels

    text = clrscope("report", listed[0].path, "--function", "Embedded.Divide", "--asm").stdout
    assert re.search(r"L[0-9a-f]{4} +div \w+ +IL_[0-9a-f]{4}: ", text) and "// the division" in text


def test_one_allocation_is_enough(profile):
    recording = profile("retention", "large", 0.0001, options=["--alloc-exact"])
    (version,) = versions_of(recording, "Retention.FillCache")
    assert any("ToArray" in line for line in heaviest_statement(version)["il"])


def test_string_literals_are_not_stored(listed):
    il = [line for version in versions_of(listed[0], "Embedded.Divide") for statement in version["statements"]
          for line in statement["il"]]
    assert {line.split(": ")[1] for line in il if "ldstr" in line} == {'ldstr "…"'}


@pytest.mark.also_on(8)
def test_calls_and_a_thin_wrapper_after_an_attach(runtime, out):
    with ready(dotnet(runtime), LISTED) as target:
        recording = record(target.pid, out, "--rate", 1000)
    (version,) = versions_of(recording, "Linked.Twice", "--source", SOURCES)
    short, long = [each for each in instructions_of(version) if each["total"] > version["total"] / 20]
    assert long["total"] / short["total"] == roughly(3) and short["text"].startswith("call ")
    assert short["callee"] == long["callee"] == "Listed.Embedded.Divide"
    assert weight_of(recording.stacks(), "Listed.Linked.Twice", "Listed.Linked.Wrap") == long["total"]
    statement = heaviest_statement(version)
    assert statement["inlined"] == "Listed.Linked.Wrap" and " Wrap(int rounds) =>" in statement["source"]
    (inlined,) = versions_of(recording, "Linked.Wrap")
    assert inlined["method"] == "Listed.Linked.Twice" and instructions_of(inlined) == [long]


def test_source_link_is_followed_only_when_allowed_and_to_the_built_version(listed, file_server):
    (recording, program), (folder, url, asked) = listed, file_server
    pdb = (LISTED.parent / "Listed.pdb").read_bytes()
    (program / "Listed.pdb").write_bytes(pdb.replace(b"PPPPP", url.rsplit(":")[-1].encode()))

    def text(*options):
        return " ".join(clrscope("report", recording.path, "--function", "Linked.Twice", *options).stdout.split())

    assert f"add --source-link to download {url}/folder/Linked.cs" in text() and asked == []
    assert "HTTP status 404" in text("--source-link")
    (folder / "folder").mkdir()
    (folder / "folder/Linked.cs").write_text((SOURCES / "Linked.cs").read_text().replace("3 *", "4 *"))
    assert "it is not the version that was built" in text("--source-link") and "long call" not in text("--source-link")
    shutil.copy(SOURCES / "Linked.cs", folder / "folder")
    assert "the long call" in text("--source-link") and "the short call" in text("--source-link", "--asm")


def test_what_has_no_machine_code_says_why(listed, newest, out):
    assert "--function NAME" in clrscope("report", listed[0].path, "--asm", status=2).stderr
    assert "not a method of an assembly" in clrscope(
        "report", listed[0].path, "--function", "hostfxr_main_startupinfo", "--asm", status=1).stderr
    clrscope("run", "--no-code", "-o", out, "--", newest, LISTED, 0.3)
    assert "without --no-code" in clrscope("report", out, "--function", "Embedded.Divide", "--asm", status=1).stderr


def test_the_page_shows_the_same(listed, browser):
    version = versions_of(listed[0], "Embedded.Divide")[0]
    with page_of(browser, listed[0].path) as page:
        page.show(view="functions", search="Divide").follow("Embedded.Divide")
        page.follow("Machine code")
        table = "table.code:first-of-type"
        assert page.values(f"{table} [data-column=self]") == [each["self"] for each in instructions_of(version)
                                                              if each["self"]]
        assert any("the division" in text for text in page.texts(f"{table} [data-column=source]"))
        assert any("rem.un" in text for text in page.texts(f"{table} [data-column=il]"))
