"""`clrscope mcp`, through the client of the official SDK."""
import contextlib
import json
import re
from pathlib import Path

import jsonschema
import pytest
from dumps import troubled
from harness import (BUILD, CLRSCOPE, HEAPS, IDLE_AGENT, PROBE, ask, clrscope, dotnet, environment, finish, leftovers,
                     ready, wait_until)
from heaps import runtime_folder

CONSUMERS = BUILD / "consumers"
NODE = CONSUMERS / "node/bin/node"
pytestmark = [pytest.mark.needs(NODE, CONSUMERS / "node_modules/@modelcontextprotocol"), pytest.mark.one_runtime]


class Client:
    def __init__(self, process):
        self.process = process

    def send(self, **request):
        return json.loads(ask(self.process, json.dumps(request, default=str)))

    def call(self, name, fails=False, **arguments):
        answer = self.send(name=name, **arguments)
        assert answer.get("isError") == fails, answer
        return answer["content"][0]["text"]

    def file_from(self, name, **arguments):
        return Path(self.call(name, **arguments).split("The file is ")[1].split()[0])

    def whole(self, name, **arguments):
        """Every page."""
        pages = [self.call(name, **arguments)]
        while more := re.search(r"read_page with answer (\d+) and page (\d+)\.$", pages[-1]):
            pages.append(self.call("read_page", answer=int(more[1]), page=int(more[2])))
        return pages


@contextlib.contextmanager
def client_in(folder, *options):
    (folder / "home").mkdir(exist_ok=True)
    with ready(NODE, Path(__file__).with_name("mcp.mjs"), CONSUMERS, CLRSCOPE, "mcp", "--folder", folder / "own",
               *options, cwd=folder / "home", env=environment(HOME=folder / "home")) as process:
        yield Client(process)
        assert finish(process) == (0, "")
    assert list((folder / "home").iterdir()) == []


def data_of(text):
    return re.search(r"^<(data-\w+)>\n(.*)^</\1>", text, re.S | re.M)[2]


def test_each_tool_has_a_schema_and_says_whether_it_touches_a_process(tmp_path):
    with client_in(tmp_path) as client:
        tools = client.send()["tools"]
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
        assert tool["description"] and all(each["description"] for each in tool["inputSchema"]["properties"].values())
        assert tool["annotations"]["readOnlyHint"] == ("pid" not in tool["inputSchema"]["properties"])
    assert len(tools) == 11


def test_from_a_busy_process_to_its_line(runtime, tmp_path):
    with ready(dotnet(runtime), PROBE, "serve") as target, client_in(tmp_path) as client:
        assert str(target.pid) in data_of(client.call("list_processes"))
        old, new = (client.file_from("record", pid=target.pid, seconds=seconds) for seconds in (1, 2))
        assert old.parent == new.parent == tmp_path / "own" and old.parent.stat().st_mode & 0o777 == 0o700
        assert re.search(r"Probe\.Burn\.Spin\s+\S*\s*Burn\.cs:\d+", data_of(client.call("report", file=new)))
        assert "MadeEarlier" in client.call("show_function", file=new, function="Burn.Spin")
        assert "Probe.Burn.Spin" in client.call("compare", old=old, new=new)
        assert "timed out" in client.send(name="record", pid=target.pid, seconds=600, timeout=700)["error"]
        wait_until(lambda: leftovers(target.pid) == IDLE_AGENT)


def test_long_answers_come_in_pages_that_lose_nothing(runtime, tmp_path):
    with ready(dotnet(runtime), HEAPS, "store") as target, client_in(tmp_path) as client:
        heap = client.file_from("snapshot_heap", pid=target.pid)
        pages = client.whole("ask_heap", question="stats", file=heap, rows=1000)
        assert len(pages) > 1 and max(map(len, pages)) < 6500
        assert "".join(map(data_of, pages)) == clrscope("heap", "stats", heap, "-n", 1000).stdout
        assert "Shop.Store" in client.call("ask_heap", question="why", file=heap, subject="Shop.Order")
        assert "only" in client.call("read_page", fails=True, answer=1, page=99)
        client.call("compare_heaps", old=heap, new=heap)


@pytest.mark.parametrize("options", [[], ["--values"]])
def test_strings_from_the_heap_need_the_option(runtime, options, tmp_path):
    with troubled(runtime, "deadlock=monitor", "errors") as target:
        clrscope("dump", "capture", target.pid, "-o", tmp_path / "core")
        secret = json.loads(clrscope("dump", "exceptions", target.pid, "--json").stdout)["exceptions"][0]["message"]
        with client_in(tmp_path, "--runtime", runtime_folder(runtime), *options) as client:
            assert re.search(r"Deadlocks\.cs:\d+", client.call("analyze_process", pid=target.pid))
            core = {"file": tmp_path / "core"}
            assert (secret in client.call("analyze_dump", question="exceptions", **core)) == bool(options)
            query = f"select count(*) + 7000 from objects where text(address) = '{secret}'"
            counted = client.send(name="ask_heap", question="sql", subject=query, **core)["content"][0]["text"]
            assert bool(re.search(r"7,?0(?!00)\d\d", counted)) == bool(options)
            client.call("ask_heap", fails=not options, question="strings", **core)


def test_arguments_never_become_options_or_paths_to_write(sample, tmp_path):
    planted = tmp_path / "planted"
    with client_in(tmp_path) as client:
        client.call("report", fails=True, file=f"--output={planted}")
        client.call("report", fails=True, file="http://127.0.0.1:1")
        client.call("report", fails=True, file=sample.path, output=planted)
        client.call("show_function", fails=True, file=sample.path, function="--json")
        client.call("record", fails=True, pid="1", seconds=1)
        client.call("ask_heap", fails=True, question="stats", file="1")
        heap = sample.path.with_name("store.clrheap")
        for query in [f"attach '{planted}' as other", f"vacuum into '{planted}'"]:
            client.call("ask_heap", fails=True, question="sql", file=heap, subject=query)
        assert "no such tool" in client.send(name="erase")["error"]
    assert not planted.exists()


def test_a_line_that_is_no_request_gets_an_error():
    done = clrscope("mcp", input='nonsense\n[]\n{"jsonrpc":"2.0","id":1,"method":"ping"}\n')
    codes = [json.loads(line).get("error", {}).get("code") for line in done.stdout.splitlines()]
    assert codes == [-32700, -32600, None]
