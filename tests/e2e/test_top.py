"""The live view, on a steady load of known rates."""
import json
import os
import pty
import subprocess
import termios

import pytest
from harness import (CLRSCOPE, IDLE_AGENT, PROBE, clrscope, dotnet, environment, finish, id_of, leftovers, ready,
                     recording_of, roughly, started, wait_until)


def views_of(pid, *options, seconds=2):
    return [json.loads(line) for line in clrscope("top", pid, "--json", "-d", seconds, *options).stdout.splitlines()]


def counters_of(view):
    return {item["name"]: item["value"] for item in view["counters"]}


@pytest.mark.alone
def test_rates_and_counters(runtime):
    with ready(dotnet(runtime), PROBE, "vitals", env=environment(DOTNET_GCgen0size=400000)) as target:
        views = views_of(target.pid, seconds=5)[1:]
        wait_until(lambda: leftovers(target.pid) == IDLE_AGENT)
        assert views_of(target.pid, "--no-counters")[0]["sources_without_top"] == []
        assert finish(target)[0] == 0

    def rate(name):
        return sum(view[name] for view in views) / sum(view["period_seconds"] for view in views)

    assert (rate("exceptions"), rate("contentions")) == roughly((100, 20))
    assert rate("allocated") == roughly(20e6)
    # The lock is held for at least 20 ms of each step, and for longer when its owner has to wait for a processor.
    assert rate("collections") > 1 and 0.3 < rate("contention_seconds") < 1.1
    last = views[-1]
    assert 0.25 < last["cpus"] < 0.6 and last["functions"][0]["name"] == "Probe.Burn.Spin"
    assert 0 < last["heap_after_collection"] < last["resident"] and 0 < last["heap"] < last["resident"]
    assert last["thread_pool"]["threads"] >= 1 and last["thread_pool"]["queued"] == 0
    assert counters_of(last) == {
        "Probe-Depot/shelves": 42, "Probe.Shop/stock\x1b[2J": 17.5,
        "Probe.Shop/orders {region=north}": roughly(200),
        **{f"Probe.Shop/weight p{percent}": pytest.approx(8, rel=0.01) for percent in (50, 95, 99)}}
    assert last["keywords_without_top"]["names"] == [] and {"GC", "Contention"} <= set(last["keywords"]["names"])


@pytest.mark.slow
def test_keywords_that_others_have_turned_on(runtime, out):
    with ready(dotnet(runtime), PROBE, "vitals") as target:
        with recording_of(target.pid, out, "--locks"):
            assert "Contention" in views_of(target.pid)[0]["keywords_without_top"]["names"]
    variables = environment(DOTNET_EnableEventPipe=1, DOTNET_EventPipeOutputPath=out,
                            DOTNET_EventPipeConfig="Microsoft-Windows-DotNETRuntime:0x8008:4,Probe-Depot:0x1:4")
    with ready(dotnet(runtime), PROBE, "vitals", env=variables) as target:
        view = views_of(target.pid)[0]
    assert view["keywords_without_top"] == {"mask": "0x8008", "level": 4, "names": ["Loader", "Exception"]}
    assert view["sources_without_top"] == ["Probe-Depot"]


def test_a_meter_that_comes_later_and_a_process_that_ends(newest):
    with ready(newest, PROBE, "vitals") as target:
        with started(CLRSCOPE, "top", target.pid, "--json", "-d", 20, stderr=subprocess.PIPE) as top:
            top.stdout.readline()
            print(file=target.stdin, flush=True)
            assert any(counters_of(json.loads(line)).get("Probe.Late/level") == 3 for line in top.stdout)
            assert finish(target)[0] == 0
            assert top.wait(20) == 0 and "has ended" in top.stderr.read()


def test_a_pipe_gets_plain_text_and_may_close(newest):
    with ready(newest, PROBE, "vitals") as target:
        with started(CLRSCOPE, "top", target.pid) as top:
            lines = [top.stdout.readline() for _ in range(60)]
            top.stdout.close()
            assert top.wait(10) == 0
    assert "\x1b" not in "".join(lines) and any("stock\\x1b[2J" in line for line in lines)
    assert lines[0].startswith(f"Probe (pid {id_of(target)},")


def test_a_terminal_is_left_as_it_was(newest):
    with ready(newest, PROBE, "vitals") as target:
        pid, terminal = pty.fork()
        if pid == 0:
            os.execve(CLRSCOPE, ["clrscope", "top", str(target.pid), "-d", "20"], environment(TERM="xterm"))
        seen = b""
        while b"Hot methods" not in seen:
            seen += os.read(terminal, 65536)
        assert not termios.tcgetattr(terminal)[3] & termios.ECHO
        os.write(terminal, b"q")
        while b"\x1b[?1049l" not in seen:
            seen += os.read(terminal, 65536)
        assert os.waitpid(pid, 0)[1] == 0
        assert termios.tcgetattr(terminal)[3] & termios.ECHO
        os.close(terminal)
    assert seen.count(b"Hot methods") < 5
