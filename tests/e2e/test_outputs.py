"""A file that `-o` names is lost to no failure, and gets nothing but its data."""
import os
import signal
import subprocess

import pytest
from confines import after
from conftest import RUNTIMES
from harness import CLRSCOPE, PROBE, Recording, clrscope, dotnet, ready, started, wait_until


@pytest.fixture(scope="module")
def target():
    with ready(dotnet(RUNTIMES[-1]), PROBE, "serve") as process:
        yield process


@pytest.mark.parametrize("command", [
    "record PID -d 2s", "export SAMPLE --format html", "export PID --format gcdump", "snapshot PID", "dump capture PID",
    "run"])
def test_a_write_that_fails_leaves_the_earlier_file(command, target, sample, newest, out):
    out.write_text("precious")
    words = [{"PID": target.pid, "SAMPLE": sample.path}.get(word, word) for word in command.split()]
    program = ["--", "prlimit", "--fsize=unlimited", newest, PROBE, "shares", "loops", 1] if command == "run" else []
    done = clrscope(*words, "-o", out, *program, prefix=["prlimit", "--fsize=2000:unlimited"],
                    status=125 if program else 1)
    assert "File too large" in done.stderr
    assert out.read_text() == "precious"
    assert {path.name for path in out.parent.iterdir()} <= {out.name, f"{out.name}.partial"}


def test_a_killed_recorder_leaves_both_files(target, out):
    out.write_text("precious")
    with started(CLRSCOPE, "record", target.pid, "-o", out, stderr=subprocess.DEVNULL):
        wait_until(lambda: clrscope("report", out, status={0, 1}).returncode == 0)
    assert out.with_name(f"{out.name}.old").read_text() == "precious"
    assert Recording(out).report()["samples"] > 0


def test_success_replaces_the_file_behind_a_link(target, sample, tmp_path):
    (tmp_path / "link").symlink_to("file")
    for words, mode in ((["export", sample.path, "--format", "folded"], 0o640), (["snapshot", target.pid], 0o600),
                        (["record", target.pid, "-d", "200ms"], 0o600)):
        (tmp_path / "file").write_text("earlier")
        (tmp_path / "file").chmod(0o640)
        clrscope(*words, "-o", tmp_path / "link")
        assert (tmp_path / "link").is_symlink() and (tmp_path / "file").stat().st_size > 100
        assert (tmp_path / "file").stat().st_mode & 0o777 == mode
        assert sorted(os.listdir(tmp_path)) == ["file", "link"]


def test_nothing_replaces_a_recording_that_is_under_way(target, sample, out):
    with started(CLRSCOPE, "record", target.pid, "-o", out, stderr=subprocess.PIPE) as recorder:
        assert "until Ctrl-C" in recorder.stderr.readline()
        for words in (["export", sample.path, "--format", "folded"], ["snapshot", target.pid], ["record", target.pid]):
            assert "another clrscope is recording" in clrscope(*words, "-o", out, status=1).stderr
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(30) == 0
    assert "incomplete" not in clrscope("report", out).stderr


@pytest.mark.parametrize("closed", ["2>&-", ">&- 2>&-"])
def test_closed_streams_put_nothing_into_a_file(closed, target, newest, out):
    prefix = after(f"exec {closed}")
    for words in (["record", target.pid, "-d", "300ms", "-o", out],
                  ["run", "-o", out, "--", "sh", "-c", f"exec {newest} {PROBE} shares loops 0.2 >/dev/null"]):
        clrscope(*words, prefix=prefix)
        assert b"clrscope: " not in out.read_bytes() and clrscope("report", out).stderr == ""
    clrscope("export", out, "--format", "folded", prefix=prefix, status=0 if closed == "2>&-" else 1)


def test_a_stream_takes_a_recording_unless_other_output_goes_there(target, newest, out):
    clrscope("record", target.pid, "-d", "300ms", "-o", "/dev/stdout", prefix=after(f"exec >{out}"))
    assert Recording(out).report()["samples"] > 0
    done = clrscope("record", target.pid, "-d", "300ms", "-o", "/dev/stdout", prefix=after("exec 2>&1"), status=1)
    assert "would corrupt the recording" in done.stdout
    done = clrscope("run", "-o", "/dev/stdout", "--", newest, PROBE, "echo", 0, status=125)
    assert "would corrupt the recording" in done.stderr
