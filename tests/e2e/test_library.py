"""The assertions of the Clrscope library, and its reader of heaps."""
import contextlib
import json
import os
import time
from pathlib import Path

import pytest
from harness import CLRSCOPE, ON_WINDOWS, dotnet, environment, started
from marked import MARKED, answer_of, place_of

FAILS = "ClrAssertException: "
VIEW, BOX, QUERY = (place_of("Marked/Assertions.cs", remark) for remark in ("view", "box", "query"))
HOLDER = "Marked.Assertions.Tick"
# What the result of each case must have.
CASES = {
    "leak": [FAILS + "1 instance of Marked.IView is still alive", HOLDER, "Marked.SpecialView"],
    "no leak": ["passed"],
    "leak in block": [FAILS, HOLDER, VIEW],
    "leak of others": ["passed"],
    "leak after await": [FAILS, HOLDER, VIEW],
    "no leak after await": ["passed"],
    "kept": [FAILS + "The object has not been collected", HOLDER],
    "collected": ["passed"],
    "nothing": ["passed"],
    "one box": [FAILS + "The block allocated 24 bytes", BOX],
    "at the limit": ["passed"],
    "much": [FAILS + "The block allocated 300,000,", "System.Byte[]", "Burn.cs:line"],
    "on other threads": [FAILS + "The block allocated 3,00", "3,000 x System.Byte[]"],
    "nested": [FAILS + "The block allocated 24 bytes"],
    "block throws": ["FormatException: its own"],
    "few queries": ["passed"],
    "many queries": [FAILS + "The block ran 4 queries", "4 x select ? + ?", QUERY],
    "parallel": ["passed"],
}
QUICK = ["leak in block", "leak of others", "kept", "one box", "at the limit", "many queries"]
# One for each kind of assertion, all of which hold.
HOLDING = ["no leak", "no leak after await", "collected", "nothing", "few queries"]


def check(version, names, folder, **variables):
    results = answer_of(version, "assertions", *names, TMPDIR=folder, **variables)
    for name in names:
        assert [part for part in CASES[name] if part not in results[name]] == [], (name, results[name])
    assert [path for path in folder.iterdir() if not (ON_WINDOWS and path.match("wine-*"))] == []


def test_each_kind_of_assertion(runtime, tmp_path):
    check(runtime, QUICK, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("is_server", [0, 1])
def test_all_cases_and_assertions_in_parallel(runtime, is_server, tmp_path):
    check(runtime, list(CASES), tmp_path, DOTNET_gcServer=is_server)


@pytest.mark.slow
@pytest.mark.one_runtime
def test_counts_stay_exact_when_the_agent_gets_little_cpu(runtime):
    name, cpu = "on other threads", min(os.sched_getaffinity(0))
    with started("taskset", "-c", cpu, dotnet(runtime), MARKED, "assertions", name,
                 env=environment(CLRSCOPE_PATH=CLRSCOPE)) as target:
        while target.poll() is None:
            with contextlib.suppress(OSError):
                for thread in Path(f"/proc/{target.pid}/task").iterdir():
                    if (thread / "comm").read_text().startswith("clrscope"):
                        os.setpriority(os.PRIO_PROCESS, int(thread.name), 19)
            time.sleep(0.003)
        result = json.load(target.stdout)[name]
    assert [part for part in CASES[name] if part not in result] == [], result


@pytest.mark.one_runtime
@pytest.mark.parametrize("variables, cause", [
    ({"CLRSCOPE_PATH": "/no/such/file"}, "CLRSCOPE_PATH is /no/such/file"),
    ({"CLRSCOPE_PATH": ""}, "The clrscope executable is not in"),
    ({"CLRSCOPE_PATH": "/bin/true"}, "clrscope"),
    ({"CLRSCOPE_PATH": "/etc/passwd"}, "Cannot start /etc/passwd"),
])
def test_no_assertion_passes_without_the_executable(runtime, variables, cause):
    for name, result in answer_of(runtime, "assertions", *HOLDING, **variables).items():
        assert result.startswith("ClrscopeException: ") and cause in result, name


@pytest.mark.one_runtime
@pytest.mark.parametrize("variable", ["DOTNET_EnableDiagnostics", "DOTNET_EnableDiagnostics_Profiler"])
def test_a_refused_attach_is_an_exception(runtime, variable):
    blocks = ["no leak after await", "nothing", "few queries"]
    results = answer_of(runtime, "assertions", *blocks, "leak", **{variable: 0})
    for name in blocks:
        assert results[name].startswith("ClrscopeException: ") and variable in results[name], results
    # A snapshot needs no attach where the process can be stopped.
    assert results["leak"].startswith((FAILS, "ClrscopeException: "))


@pytest.mark.also_on(8)
def test_a_snapshot_is_read_with_dynamic_and_linq(runtime, tmp_path):
    answers = answer_of(runtime, "reader", tmp_path / "heap")
    assert len(answers) > 15 and {name: pair for name, pair in answers.items() if pair[0] != pair[1]} == {}
