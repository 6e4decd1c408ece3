"""`doctor --self-test` records a program of its own, and judges the result."""
import pytest
from harness import clrscope, environment
from watching import checks_of


@pytest.mark.alone
def test_it_passes(newest):
    checks = checks_of("--self-test", env=environment(DOTNET_ROOT=newest.parent))
    assert {name: each["works"] for name, each in checks.items()} == dict.fromkeys(
        ["shares", "total", "call stacks"], "yes")


def test_it_fails_without_a_runtime_and_takes_no_process(tmp_path):
    result = clrscope("doctor", "--self-test", env=environment(DOTNET_ROOT=tmp_path), status=1)
    assert "It needs `dotnet`" in result.stderr
    assert "Leave the process out" in clrscope("doctor", "--self-test", 1, status=2).stderr
