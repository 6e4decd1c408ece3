"""`clrscope run -- dotnet test` on unchanged projects. Suite/Tests.cs gives each test a known cost."""
import json

import pytest
from harness import BUILD, MAIN_PROFILER, ROOT, Recording, clrscope, environment, kinds_of, output_of
from marked import SUITE, by_name, place_of, shares

# Milliseconds of CPU time in Burn.Cpu.
TRUTH = {"SlowTests.Spins": 600, "SlowTests.Fails": 50, "SlowTests.Cases": 200, "AsyncTests.Awaits": 400,
         "AsyncTests.ReturnsATask": 200, "AsyncTests.CallsAnother": 100, "Derived.Inherited": 100,
         "Derived.InheritedAsync": 100}
OTHERS = ["SlowTests.Allocates", "AsyncTests.Sleeps"]


def run_tests(out, *words, **options):
    """One test fails by design, and the status says so."""
    done = clrscope("run", "-o", out, "--rate", 1000, "--", *words, status={1, 2}, timeout=280, **options)
    assert "as planned" in done.stdout + done.stderr
    return Recording(out, done.stdout + done.stderr)


def check(recording):
    report = recording.report()
    tests = {row["name"].removeprefix("Suite."): row for row in report["tests"]}
    assert {name: row["runs"] for name, row in tests.items()} == {
        **dict.fromkeys([*TRUTH, *OTHERS], 1), "SlowTests.Cases": 2}
    assert not {"unmarked-tests", "no-tests"} & set(kinds_of(report))
    found = {}
    for frames, weight in recording.stacks("--metric", "cpu"):
        if "Suite.Burn.Cpu" in frames:
            name = frames[0].removeprefix("[test] Suite.")
            found[name] = found.get(name, 0) + weight
    assert sum(weight for name, weight in found.items() if name not in TRUTH) <= report["unread_regions"]
    assert {name: shares(found)[name] for name in TRUTH} == pytest.approx(shares(TRUTH), abs=2)
    allocated = by_name(report["tests"], "alloc")
    assert (allocated["Suite.SlowTests.Allocates"], allocated["Suite.AsyncTests.Awaits"]) == pytest.approx(
        (400e6, 200e6), rel=0.1)
    assert tests["AsyncTests.Sleeps"]["seconds"] >= 0.69 and tests["SlowTests.Spins"]["seconds"] >= 0.6
    assert recording.report("--test", "*Async*.*")["total"] == sum(
        row["total"] for name, row in tests.items() if name.startswith("AsyncTests."))
    assert "Tests (--test)" in recording.output
    assert place_of("Suite/Tests.cs", "fails").replace("line ", "") in recording.output.replace(":line ", ":")


def test_each_test_gets_its_time_and_its_allocations(out):
    recording = run_tests(out, "dotnet", "test", SUITE)
    check(recording)
    assert "Suite.SlowTests.Spins" in clrscope("report", out, "--test", "Spinz", status=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("configuration", ["Release", "Debug"])
@pytest.mark.parametrize("platform", ["VSTest", "Microsoft.Testing.Platform"])
@pytest.mark.parametrize("framework", ["OnXunit3", "OnNUnit", "OnMSTest"])
def test_each_framework_on_each_platform(framework, platform, configuration, out, tmp_path):
    is_new = platform != "VSTest"
    (tmp_path / "global.json").write_text(json.dumps({"test": {"runner": platform}}))
    project = ROOT / "tests/programs/Frameworks" / framework / f"{framework}.csproj"
    words = ["--configuration", configuration, f"-p:NewPlatform={str(is_new).lower()}",
             "--artifacts-path", BUILD / "dotnet" / platform]
    output_of("dotnet", "build", project, *words, "--disable-build-servers")
    check(run_tests(out, "dotnet", "test", *["--project"] * is_new, project, "--no-build", *words, cwd=tmp_path,
                    env=environment(MSBUILDDISABLENODEREUSE=1)))


@pytest.mark.slow
def test_another_main_profiler_is_left_alone_and_named(out):
    report = run_tests(out, "dotnet", "test", SUITE, env=environment(**MAIN_PROFILER)).report()
    assert "unmarked-tests" in kinds_of(report) and not report.get("tests")
