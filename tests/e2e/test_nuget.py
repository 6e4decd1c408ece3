"""The manual's examples work with the NuGet packages, in a fresh folder."""
import re
import subprocess
import textwrap

import pytest
from harness import Recording
from projects import Project, example, line_with

pytestmark = pytest.mark.install


def test_a_leak_test_fails_with_the_path_and_passes_once_the_leak_is_fixed(packages, tmp_path):
    project = Project(tmp_path / "Leaky", "xunit")
    project.add("Clrscope", packages)
    code = example("library.md", "class CartViewTests")
    (project.folder / "UnitTest1.cs").write_text(code)
    output = project.dotnet("test", status=1)
    assert "1 instance of CartView is still alive" in output and "Prices.Changed" in output
    assert f"UnitTest1.cs:line {line_with(code, 'new CartView()')}" in output
    (project.folder / "UnitTest1.cs").write_text(code.replace("Dispose() { }", "Dispose() => Prices.Changed -= Draw;"))
    assert "Passed:     1" in project.dotnet("test")


def test_a_benchmark_shows_its_hot_line_and_not_its_set_up(packages, tmp_path):
    project = Project(tmp_path / "Search", "console")
    project.add("Clrscope.BenchmarkDotNet", packages)
    code = example("tests.md", "BenchmarkSwitcher")
    (project.folder / "Program.cs").write_text(code)
    output = project.dotnet("run", "-c", "Release", "--", "--filter", "*", "--job", "short")
    share, line = re.search(r"CPU time by line.*\n +([\d.]+)% +Search\.Find +\S+Program\.cs:(\d+)", output).groups()
    assert int(line) == line_with(code, "ToUpperInvariant") and float(share) > 80
    [path] = re.findall(r"Recording: (\S+)", output)
    names = Recording(path).functions()
    assert [name for name in names if "Search.Fill" in name or "Warmup" in name or "ForceGcCollect" in name] == []
    # Three iterations of half a second. The pilot and the warm-up take longer than that.
    assert 1 < Recording(path).report()["total"] / 1e9 < 2.5


COPYING = """
public class Copying
{
    [Fact]
    public void Copies()
    {
        for (int left = COUNT; left > 0; left--)
        {
            GC.KeepAlive(new string('x', 1000).ToUpperInvariant());
        }
    }
}
"""


@pytest.mark.parametrize("count, fails", [(2_000_000, True), (500_000, False)])
def test_the_workflow_fails_only_a_pull_request_that_costs_more(packages, tmp_path, count, fails):
    for version, copies in ("old", 1_000_000), ("new", count):
        project = Project(tmp_path / version, "xunit")
        project.find_packages_in(packages)
        (project.folder / "UnitTest1.cs").write_text(COPYING.replace("COUNT", str(copies)))
    workflow = example("tests.md", "on: pull_request")
    steps = re.findall(r"(?:working-directory: (\w+)\n +)?run: (?:\|\n((?: {10}.*\n)+)|(.*))", workflow)
    summary = tmp_path / "summary.md"
    statuses = [subprocess.run(["bash", "-ec", textwrap.dedent(block) or line], cwd=tmp_path / folder,
                               env={**project.environment, "GITHUB_STEP_SUMMARY": str(summary)}).returncode
                for folder, block, line in steps]
    assert statuses == [0, 0, int(fails)]
    assert "Copying.Copies" in summary.read_text()
