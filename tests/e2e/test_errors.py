"""Each failure has its own message, and loses nothing."""
import gzip
import os
import signal
import time

import pytest
from harness import PROBE, ROOT, clrscope, dotnet, environment, finish, ready, record, started


def refusal(*arguments, status=1, **options):
    done = clrscope(*arguments, status=status, timeout=20, **options)
    assert done.stdout == "" and done.stderr.startswith("clrscope: ")
    return done.stderr


def test_no_such_process(out):
    assert "there is no process 99999999" in refusal("record", 99999999, "-o", out)
    assert "no .NET process is named 'absent'" in refusal("record", "absent", "-o", out)
    assert not out.exists()


def test_not_a_dotnet_process_and_the_old_file_stays(out):
    out.write_text("precious")
    with started("sleep", 60) as target:
        assert "(sleep) is not a .NET process" in refusal("record", target.pid, "-o", out)
    assert "started no .NET process" in refusal("run", "-o", out, "--", "true", status=125)
    assert "started no .NET process" in refusal("run", "-o", out, "--", "sh", "-c", "exit 3", status=3)
    assert "cannot start 'absent'" in refusal("run", "-o", out, "--", "absent", status=125)
    assert out.read_text() == "precious"


@pytest.mark.parametrize("variable", ["DOTNET_EnableDiagnostics", "DOTNET_EnableDiagnostics_Profiler"])
def test_diagnostics_off(newest, out, variable):
    off = environment(**{variable: 0})
    with ready(newest, PROBE, "serve", env=off) as target:
        assert f"started with {variable}=0" in refusal("record", target.pid, "-o", out)
    assert f"{variable}=0" in refusal("run", "-o", out, "--", newest, PROBE, "empty", env=off, status=125)


def test_no_diagnostics_socket(newest, out):
    with ready(newest, PROBE, "serve", env=environment(DOTNET_EnableDiagnostics_IPC=0)) as target:
        assert "has no diagnostics socket" in refusal("record", target.pid, "-o", out)


@pytest.mark.slow
@pytest.mark.parametrize("resident", [False, True])
def test_a_socket_that_never_answers(newest, out, resident):
    with ready(newest, PROBE, "serve") as target:
        if resident:
            record(target.pid, out, seconds=0.1)
        target.send_signal(signal.SIGSTOP)
        time.sleep(0.2)
        assert "does not answer" in refusal("record", target.pid, "-o", out)
        target.send_signal(signal.SIGCONT)
        assert finish(target) == (0, "done\n")


def test_an_unsupported_runtime(out):
    version = os.environ["CLRSCOPE_TEST_OLD_RUNTIME"]
    command = [dotnet(version), ROOT / "build/dotnet/bin/Old/release/Old.dll"]
    with ready(*command) as target:
        assert f"runs .NET {version}, which is not supported" in refusal("record", target.pid, "-o", out)
    done = clrscope("run", "-o", out, "--", *command, status=125)
    assert done.stdout == "ready\n" and "which is not supported" in done.stderr


def test_an_output_that_cannot_be_written_stops_the_launch(tmp_path):
    marker = tmp_path / "ran"
    assert "cannot write" in refusal("run", "-o", tmp_path / "absent/out", "--", "touch", marker, status=125)
    assert not marker.exists()


@pytest.mark.parametrize("change, message", [
    (lambda data: b"", "is empty"),
    (lambda data: data[:9], "cut off inside its header"),
    (lambda data: data[:30], "cut off before its first process"),
    (lambda data: b"\x89PNG\0" * 9, "is not a clrscope recording"),
    (lambda data: b"Dear reader,\n", "clrscope reads its own recordings"),
    (lambda data: gzip.compress(data)[:12] + b"\xff" * 99, "its gzip stream cannot be decoded"),
    (lambda data: data.replace(b"\r\n", b"\n"), "text mode"),
    (lambda data: data[:14] + b"\x09\x00" + data[16:], "format version 9"),
])
def test_files_that_are_no_recording(sample, out, change, message):
    out.write_bytes(change(sample.path.read_bytes()))
    assert message in refusal("report", out)


def test_a_cut_file_opens_and_says_so(sample, out):
    data = sample.path.read_bytes()
    out.write_bytes(data[:len(data) * 3 // 4])
    done = clrscope("report", out)
    assert "is incomplete" in done.stderr and "is incomplete" in done.stdout


def test_a_corrupt_file_is_refused_unless_salvaged(sample, out):
    data = bytearray(sample.path.read_bytes())
    data[len(data) * 3 // 4] ^= 1
    out.write_bytes(data)
    assert "is corrupt at byte" in refusal("report", out)
    assert "Top functions" in clrscope("report", out, "--salvage").stdout


@pytest.mark.parametrize("options, message", [
    (["--metric", "alloc"], "it has: cpu, wall"),
    (["--thread", "absent"], "native-worker"),
    (["--process", "absent"], "The recording has: Probe"),
    (["--function", "absent"], "no sampled function"),
    (["--function", "Probe.Names.Box*"], "fits several functions"),
    (["--from", "1h"], "past the end"),
])
def test_filters_that_match_nothing(sample, options, message):
    assert message in refusal("report", sample.path, *options)


@pytest.mark.parametrize("arguments", [
    ["nonsense"], ["run"], ["run", "--"], ["run", "true"], ["run", "--fast", "--", "true"], ["record"],
    ["run", "--rate", "0", "--", "true"], ["run", "--rate", "10001", "--", "true"],
    ["record", "x", "-d", "soon"], ["record", "x", "-d", "0"], ["export", "x"], ["export", "x", "--format", "pdf"],
    ["report", "x", "--from", "2s", "--to", "1s"], ["report", "x", "--symbols", "/absent"],
    ["report", "x", "--symbol-server", "file:///"],
], ids=" ".join)
def test_wrong_usage(arguments, tmp_path):
    refusal(*arguments, status=2, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_export_does_not_overwrite_its_input(sample, out):
    out.write_bytes(sample.path.read_bytes())
    refusal("export", out, "--format", "folded", "-o", out, status=2)
    assert out.read_bytes() == sample.path.read_bytes()
