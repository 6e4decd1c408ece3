"""`run` is transparent to the program, and follows what it starts."""
import shutil
import signal
import subprocess

import pytest
from harness import (BUILD, CLRSCOPE, MAIN_PROFILER, PROBE, ROOT, Recording, assert_sees_busy_thread, children_of,
                     clrscope, dotnet, environment, finish, major, ready, record, sees_spinning)


def test_input_output_arguments_and_status_pass_through(newest, out):
    done = clrscope("run", "-o", out, "--", newest, PROBE, "echo", 7, "--json", "[a,b]", "", "--", "x y",
                    input="typed", status=7)
    assert done.stdout == "--json|[a,b]||--|x y:typed"
    assert f"Wrote {out}" in done.stderr
    assert out.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2])
def test_signals_pass_through(newest, out, number):
    with ready(newest, PROBE, "serve") as alone:
        alone.send_signal(number)
        status = alone.wait(20)
    with ready(CLRSCOPE, "run", "-o", out, "--", newest, PROBE, "serve") as run:
        run.send_signal(number)
        assert run.wait(20) == (128 - status if status < 0 else status)
    assert Recording(out).report()["samples"] > 0


@pytest.mark.also_on(9)
def test_a_crash_keeps_its_status_and_its_samples(profile, tmp_path):
    recording = profile("crash", options=["--rate", 10000], status=128 + signal.SIGABRT, cwd=tmp_path)
    assert 0.35 < recording.seconds("Probe.Burn.For") < 0.52


def test_a_script_with_two_programs(newest, out):
    script = f'"{newest}" "{PROBE}" shares loops 0.5 & "{newest}" "{PROBE}" shares leaf 1; wait'
    clrscope("run", "-o", out, "--", "sh", "-c", script)
    recording = Recording(out)
    pids = {process["command"].split()[-2]: process["pid"] for process in recording.report()["processes"]}
    assert recording.seconds("Probe.Shares.LoopA", "--process", pids["loops"]) > 0.2
    assert recording.seconds("Probe.Shares.LoopA", "--process", pids["leaf"]) == 0
    assert recording.seconds("Probe.Shares.CallerA") > 0.6


@pytest.mark.slow
def test_dotnet_run_shows_the_program_and_not_the_sdk(tmp_path, out):
    project = tmp_path / "Orders"
    shutil.copytree(ROOT / "examples/Orders", project)
    shutil.copy(ROOT / "Directory.Build.props", tmp_path)
    done = clrscope("run", "-o", out, "--", "dotnet", "run", "--disable-build-servers", cwd=project, timeout=300)
    assert "orders processed" in done.stdout
    recording = Recording(out)
    assert [process["name"] for process in recording.report()["processes"] if process["selected"]] == ["Orders"]
    assert recording.functions()["Orders.Checkout.FindCustomer"]["total"] > 0.4 * recording.report()["total"]
    everything = recording.report("--process", "*")
    assert any(item["name"].startswith("Microsoft.CodeAnalysis") for item in everything["functions"])
    assert everything["truncated"] <= everything["samples"] / 200


@pytest.mark.also_on(8)
def test_beside_a_main_profiler(runtime, out, tmp_path):
    done = clrscope("run", "-o", out, "--", dotnet(runtime), PROBE, "shares", "loops", 0.5,
                    env=environment(**MAIN_PROFILER))
    assert "main profiler loaded" in done.stderr
    assert Recording(out).seconds("Probe.Shares.LoopA") > 0.2
    with ready(dotnet(runtime), PROBE, "serve", env=environment(**MAIN_PROFILER), stderr=subprocess.PIPE) as target:
        assert target.stderr.readline() == "main profiler loaded\n"
        assert sees_spinning(record(target.pid, out))
    clrscope("run", "--alloc-exact", "--live", "--callbacks", "-o", out, "--", dotnet(runtime), PROBE, "shapes", 1000,
             env=environment(**MAIN_PROFILER))
    assert ("Probe.Point", 3000) in [(item["name"], item["objects"]) for item in Recording(out).report()["types"]]


@pytest.mark.also_on(11)
@pytest.mark.parametrize("prefix", ["CORECLR_", "DOTNET_"])
def test_beside_profilers_in_any_of_the_variables(runtime, out, prefix):
    """Only .NET 11 reads those that start with DOTNET_."""
    def loads(variables, *options):
        done = clrscope("run", "-o", out, *options, "--", dotnet(runtime), PROBE, "shares", "loops", 0.2,
                        env=environment(**{prefix + name: value for name, value in variables.items()}))
        assert "Probe.Shares.LoopA" in Recording(out).functions()
        return "main profiler loaded" in done.stderr

    is_read = prefix == "CORECLR_" or major(runtime) >= 11
    library, key = MAIN_PROFILER["CORECLR_PROFILER_PATH"], MAIN_PROFILER["CORECLR_PROFILER"]
    main = {"PROFILER": key, "PROFILER_PATH_64": library}
    assert loads({**main, "ENABLE_PROFILING": 1}) == is_read
    assert not loads({**main, "ENABLE_PROFILING": 0}, "--cpu", "--calls", "Probe.Shares.LoopA")
    assert Recording(out).report("--metric", "calls")["total"] > 0
    listed = {"NOTIFICATION_PROFILERS_64": f"{library}={key};"}
    assert loads({**listed, "ENABLE_NOTIFICATION_PROFILERS": 1}) == is_read
    assert not loads({**listed, "ENABLE_NOTIFICATION_PROFILERS": 0})


def test_record_during_run(newest, out, tmp_path):
    with ready(CLRSCOPE, "run", "-o", out, "--", newest, PROBE, "serve") as run:
        inner = record(children_of(run.pid)[0], tmp_path / "inner.clrscope")
        assert finish(run) == (0, "done\n")
    assert_sees_busy_thread(inner)
    assert Recording(out).seconds("Probe.Burn.Spin") > inner.seconds("Probe.Burn.Spin")


def test_the_default_name_never_overwrites(newest, tmp_path):
    for _ in range(2):
        clrscope("run", "--", newest, PROBE, "empty", cwd=tmp_path)
    assert len(list(tmp_path.glob("Probe-*.clrscope"))) == 2


def test_an_installed_copy_works(newest, out, tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "prefix"], check=True, capture_output=True)
    clrscope("run", "-o", out, "--", newest, PROBE, "shares", "loops", 0.3, executable=tmp_path / "prefix/bin/clrscope")
    assert Recording(out).seconds("Probe.Shares.LoopA") > 0.1
