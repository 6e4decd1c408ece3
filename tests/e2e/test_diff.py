"""Releases of one program whose differences are known by construction."""
import json

import pytest
from harness import clrscope, kinds_of
from stored import stored

OLD, AGAIN, SLOWER, CALLED = (stored(f"version-{name}").path for name in ["old", "again", "slower", "called"])


def compare(old, new, *options, status=0):
    return json.loads(clrscope("diff", old, new, "--json", *options, status=status).stdout)


def changed(result):
    return {row["name"]: row for row in result["functions"] if row["verdict"] in ("more", "less")}


def test_noise_is_no_change():
    result = compare(OLD, AGAIN, "--fail-over", 5)
    assert changed(result) == {} and result["total"]["verdict"] == "same" and not result["gate"]["failed"]
    assert "No function changed" in clrscope("diff", OLD, AGAIN).stdout


@pytest.mark.parametrize("form", ["clrscope", "pprof", "speedscope", "folded"])
def test_a_slower_method_is_named_with_its_amount(form, tmp_path):
    sides = [OLD, SLOWER]
    if form != "clrscope":
        for side in sides:
            clrscope("export", side, "--format", form, "-o", tmp_path / side.name)
        sides = [tmp_path / side.name for side in sides]
    result = compare(*sides, "--metric", "cpu")
    (name, row), = changed(result).items()
    assert (name, row["verdict"], result["total"]["verdict"]) == ("Probe.Versions.Parse", "more", "more")
    assert abs(row["change"] - 0.5e9) < row["error"] < 0.4e9
    assert result["stacks"][0]["frames"][-1] == name
    assert ("guessed-error" in kinds_of(result)) == (form in ("speedscope", "folded"))
    assert changed(compare(*reversed(sides), "--metric", "cpu"))[name]["change"] == -row["change"]


@pytest.mark.parametrize("order, direction", [(1, "into caller"), (-1, "out of caller")])
def test_inlining_is_no_gain_and_no_loss(order, direction):
    sides = [CALLED, OLD][::order]
    result = compare(*sides, "--fail-over", 5)
    move = result["moves"][0]
    assert (move["name"], move["caller"], move["direction"]) == ("Probe.Versions.Divide", "Probe.Versions.Price",
                                                                 direction)
    assert changed(result) == {}
    assert next(row for row in result["functions"] if row["name"] == move["name"])["verdict"] == "moved"
    assert "neither a gain nor a loss" in clrscope("diff", *sides).stdout


def test_the_gate():
    assert "grew by" in clrscope("diff", OLD, SLOWER, "--fail-over", "10%", status=1).stderr
    assert compare(OLD, SLOWER, "--fail-over", 10, status=1)["gate"]["failed"]
    assert not compare(OLD, SLOWER, "--fail-over", 50)["gate"]["failed"]
    assert not compare(SLOWER, OLD, "--fail-over", 10)["gate"]["failed"]


def test_bad_input(tmp_path):
    (tmp_path / "plain").write_text("a;b 3\n")
    assert "is no percentage" in clrscope("diff", OLD, OLD, "--fail-over", "much", status=2).stderr
    assert "no metric in common" in clrscope("diff", OLD, tmp_path / "plain", status=1).stderr
    assert "no metric 'alloc'" in clrscope("diff", OLD, OLD, "--metric", "alloc", status=1).stderr
    assert "absent" in clrscope("diff", OLD, tmp_path / "absent", status=1).stderr
