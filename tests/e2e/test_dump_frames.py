"""Arguments and locals, inlined methods, and which expression was null."""
import re

import pytest
from dumps import Dump, ask_peer, captured, line_of, troubled
from harness import DUMP_PEER, ROOT

TIERS = {"unoptimised": {}, "optimised": {"DOTNET_TieredCompilation": 0}}
VARIABLES = {
    "Bank.Frames.Settle": {
        "small": "-7", "flag": "true", "letter": "'é'", "rate": "2.5", "currency": "Yen", "day": "2024-05-06T00:00:00",
        "limit": "12", "items": "Count = 3 { 1, 2, 3 }", "nothing": "null", "first": "11", "second": "22",
        "third": "33"},
    "Bank.Amount.Convert": {
        "this": '{ Cents = 1999, Currency = Yen, Note = "gift" }', "tag": "4", "text": '"17"', "tries": "3"},
    "Bank.Frames.Begin.lambda#0": {
        "amount": '{ Cents = 1999, Currency = Yen, Note = "gift" }', "name": '"order 17"', "captured": "5",
        "tries": "3"},
    "Bank.Frames.Block": {"number": "11"}}


def variables_of(frame):
    return {each["name"]: each for each in frame["arguments"] + frame["locals"] if not each["temporary"]}


@pytest.mark.also_on(8, 11)
@pytest.mark.parametrize("tier", TIERS)
def test_arguments_and_locals(runtime, tier):
    with troubled(runtime, "frames", DOTNET_RichDebugInfo=1, **TIERS[tier]) as target:
        [thread] = Dump(target.pid).whole("frames", "Clerk")["threads"]
    frames = {frame["name"]: frame for frame in thread["frames"]}
    known = 0
    for name, truth in VARIABLES.items():
        variables = variables_of(frames[name])
        assert variables.keys() == truth.keys() or (tier == "optimised" and variables.keys() < truth.keys())
        shown = {name: each["display"] for name, each in variables.items() if each["known"]}
        assert shown == ({name: truth[name] for name in shown} if tier == "optimised" else truth)
        known += len(shown)
    assert known > 12
    inlined = frames["Bank.Frames.Inlined"]
    assert (inlined["inlined"], inlined["line"]) == (tier == "optimised", line_of("Frames.cs", "inlined call"))


@pytest.mark.slow
@pytest.mark.needs(DUMP_PEER)
@pytest.mark.parametrize("tier", TIERS)
def test_all_that_sos_shows(runtime, tier, tmp_path):
    with troubled(runtime, "frames", **TIERS[tier]) as target:
        dump = captured(runtime, target.pid, tmp_path / "core")
    [thread] = dump.whole("frames", "Clerk")["threads"]
    text = ask_peer(dump, f"setthread --tid {thread['os_id']}", "clrstack -a")
    for method in ("Settle", "Convert", "Block"):
        [theirs] = re.findall(rf"Bank\.\w+\.{method}\b.*\n((?:(?: +.*)?\n)+)", text)
        [ours] = [frame for frame in thread["frames"] if re.search(rf"\.{method}\b", frame["name"])]
        has_value = ["<no data>" not in line for line in theirs.splitlines() if line.startswith(" " * 8)]
        known = [each["known"] for each in ours["arguments"] + ours["locals"]]
        assert len(known) == len(has_value) > 0
        assert all(own or not other for own, other in zip(known, has_value)), (theirs, ours)


@pytest.mark.also_on(8, 11)
@pytest.mark.parametrize("tier", TIERS)
def test_the_expression_that_was_null(runtime, tier):
    lines = (ROOT / "tests/programs/Troubles/Nulls.cs").read_text().splitlines()
    truth = {number: line.split("// null: ")[1] for number, line in enumerate(lines, 1) if "// null: " in line}
    with troubled(runtime, "nulls", **TIERS[tier]) as target:
        groups = Dump(target.pid).whole("exceptions")["exceptions"]
    # Optimised code may be mapped to an earlier line of its method.
    named = {min(line for line in truth if line >= group["frames"][0]["line"]): group["null"]
             for group in groups if group["type"] == "System.NullReferenceException"}
    assert named.keys() == truth.keys()
    exact = {line: {"expressions": [text], "certain": True} for line, text in truth.items()}
    if tier == "unoptimised":
        assert named == exact
    assert not {line: each for line, each in named.items() if each and truth[line] not in each["expressions"]}
    assert sum(each == exact[line] for line, each in named.items()) >= len(truth) - 4, named
