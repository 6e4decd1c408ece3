"""Each `dump` command shows what was planted, and agrees with dotnet-dump."""
import json
import re
import time

import pytest
from dumps import Dump, ask_peer, about_the_program, captured, line_of, names_of, taken_by_runtime, troubled
from harness import DUMP_PEER, PROBE, TROUBLES, ask, dotnet, major, ready, record, recording_of


@pytest.mark.also_on(8, 9, 11)
def test_threads(runtime):
    with troubled(runtime, "locks") as target:
        dump = Dump(target.pid)
        threads = dump.whole("threads")["threads"]
        assert not any(thread["truncated"] for thread in threads)
        waiters = dump.whole("threads", "Waiter *")["threads"]
        assert len(waiters) == 3 and len({thread["group"] for thread in waiters}) == 1
        owner = dump.thread("Owner")
        for key in ("os_id", "managed_id"):
            assert "Owner" in [thread["name"] for thread in dump.whole("threads", owner[key])["threads"]]
        text = dump.text("threads")
        assert "no thread has" in dump.run("threads", "Nobody", status=1).stderr
    rest = next(frame for frame in owner["frames"] if frame["name"] == "Bank.Threads.Rest")
    assert rest["file"].endswith("Threads.cs") and rest["line"] > 0
    assert owner["frames"][0]["module"] == owner["frames"][-1]["module"] == "libc.so.6"
    assert "3 threads: 'Waiter 0'" in text and "owned by 'Owner'" in " ".join(text.split()) and "\x1b" not in text


@pytest.mark.parametrize("seconds", [3, pytest.param(20, marks=pytest.mark.soak)])
def test_whole_stacks_and_no_diagnosis_under_churn(runtime, seconds):
    """Threads start, end and are being stopped for collections."""
    stacks = []
    with ready(dotnet(runtime), PROBE, "churn", 0) as target:
        end, dump = time.monotonic() + seconds, Dump(target.pid)
        while time.monotonic() < end or len(stacks) < 100:
            stacks += json.loads(dump.text("threads", "--json"))["threads"]
            assert about_the_program(dump.findings()) == []
        target.stdin.close()
        while target.poll() is None:
            done = dump.run("analyze", "--json", status={0, 1})  # it may end at any moment
            assert done.returncode == 1 or about_the_program(json.loads(done.stdout)["findings"]) == []
        assert target.returncode == 42
    broken = [thread["frames"] for thread in stacks if thread["truncated"]]
    # A library's start-up and clean-up code has no unwind table.
    assert len(broken) <= 3 + len(stacks) // 500, broken[-1]


@pytest.mark.also_on(8, 9, 11)
def test_locks(runtime):
    with troubled(runtime, "locks") as target:
        locks = {lock["name"] or lock["kind"]: lock for lock in Dump(target.pid).whole("locks")["locks"]}
        text = Dump(target.pid).text("locks")

    def parties(name):
        lock = locks.pop(name)
        return (sorted((owner["thread"]["name"], owner["mode"], owner["depth"]) for owner in lock["owners"]),
                sorted(waiter["thread"]["name"] for waiter in lock["waiters"]), lock["waiter_count"])
    assert locks["Bank.HeldLocks.Thin"]["thin"] and not locks["Bank.HeldLocks.Wanted"]["thin"]
    assert locks["Bank.HeldLocks.Counters"]["async_waiters"] == [{"method": "Bank.HeldLocks.Queue", "count": 2}]
    assert parties("Bank.HeldLocks.Thin") == ([("Owner", None, 2)], [], 0)
    assert parties("Bank.HeldLocks.Wanted") == ([("Owner", None, 1)], ["Waiter 0", "Waiter 1", "Waiter 2"], 3)
    assert parties("Bank.HeldLocks.Rates") == ([("Owner", "read", 1), ("Reader", "read", 1)], ["Writer"], 1)
    assert parties("Bank.HeldLocks.Counters") == ([], ["Queuer"], 3)
    if not runtime.startswith("8."):
        assert parties("lock") == ([("Owner", None, 1)], ["Locker \x1b[31m\xe9"], 1)
    # The main thread holds the console's while it reads.
    assert all(owner["thread"]["name"] == "main" for lock in locks.values() for owner in lock["owners"])
    assert "owned 2 times by 'Owner'" in text and "\x1b" not in text


def test_stack_objects(runtime):
    with troubled(runtime, "locks") as target:
        [thread] = Dump(target.pid).whole("stack-objects", "Owner")["threads"]
        assert '"kept on Owner"' in Dump(target.pid).text("stack-objects")
    roots = {(item["type"], item["text"]) for item in thread["objects"] if item["root"]}
    assert {("Bank.Ledger", None), ("System.String", "kept on Owner")} <= roots


@pytest.mark.also_on(8, 11)
def test_awaits_their_locals_and_timers(runtime):
    with troubled(runtime, "awaits") as target:
        dump = Dump(target.pid)
        stacks, values, pool = (dump.whole(command) for command in ("async", "async-locals", "threadpool"))
        assert "7 pending" in dump.text("async") and '"user 3"' in dump.text("async-locals")
        assert "Bank.Awaits.Tick" in dump.text("threadpool")
    found = {tuple(name.removeprefix("Bank.Awaits.") for name in names_of(stack["frames"])): stack
             for stack in stacks["stacks"]}
    assert {chain: stack["count"] for chain, stack in found.items()} == {
        ("Load<T>", "Handle"): 7, ("Check", "Audit"): 2, ("Items", "Stream"): 1, ("Nap",): 1, ("Forgotten",): 1}
    assert found["Load<T>", "Handle"]["frames"][-1]["line"] == line_of("Awaits.cs", "await")
    assert [chain for chain, stack in found.items() if not stack["reachable"]] == [("Forgotten",)]
    assert [thread["name"] for thread in found["Nap",]["blocked_threads"]] == ["Caller"]

    def pairs(holder):
        return sorted((local["name"], local["value"]["text"]) for local in holder["locals"])
    assert {thread["name"]: pairs(thread) for thread in values["threads"]} == {
        "Caller": [("Bank.Awaits.User", "caller")]}
    assert sorted(pairs(task) for task in values["tasks"] if task["name"] == "Bank.Awaits.Handle") == [
        [("Bank.Awaits.Request", str(number)), ("Bank.Awaits.User", f"user {number}")] for number in range(7)]
    assert pool["timers"] == [
        {"callback": "Bank.Awaits.Tick", "state": "Bank.Account", "count": 3, "due": 600, "period": 60},
        {"callback": "Task.Delay in Bank.Awaits.Nap", "state": None, "count": 1, "due": 900, "period": None}]


@pytest.mark.also_on(8, 9, 11, low_priority="1")
@pytest.mark.parametrize("low_priority", ["0", "1"])
def test_the_queue_of_the_thread_pool(runtime, low_priority, tmp_path):
    """Fifty items have not started, whichever queue holds them. A dump and a recording must both say so."""
    with troubled(runtime, "starve", DOTNET_ThreadPool_PrioritizationExperiment=low_priority) as target:
        pool = Dump(target.pid).whole("threadpool")
        [recorded] = record(target.pid, tmp_path / "pool.clrscope", "--locks").report()["thread_pools"]
    last = recorded["timeline"][-1]
    assert (last["queued"], last["threads"]) == (pool["queued"], pool["threads"])
    assert pool["threads"] == pool["working"] == pool["maximum"] >= 4 and pool["minimum"] == 4
    assert pool["work"][0] == {"name": "Bank.Hangs.Serve", "count": 50}
    assert pool["queued"] == sum(row["count"] for row in pool["work"])


@pytest.mark.also_on(8, 11)
def test_exceptions(runtime):
    with troubled(runtime, "errors") as target:
        answer = Dump(target.pid).whole("exceptions")
        assert "caused by" in Dump(target.pid).text("exceptions")
    [thread] = [thread for thread in answer["threads"] if thread["throwing"]]
    assert (thread["name"], thread["exceptions"][0]["message"]) == ("Handler", "in hand")
    groups = {group["messages"][0]["message"]: group for group in answer["exceptions"]}
    assert (groups["kept"]["count"], groups["kept"]["reachable"]) == (7, 7)
    assert {each["message"]: each["count"] for each in groups["kept"]["messages"]} == {
        "kept": 5, "one": 1, "in hand": 1}
    top = groups["kept"]["frames"][0]
    assert (top["name"], top["line"]) == ("Bank.Errors.Refuse", line_of("Errors.cs", "throw"))
    assert [(inner["type"], inner["message"], bool(inner["frames"])) for inner in groups["both"]["inner"]] == [
        ("Bank.OverdraftException", "one", True), ("System.TimeoutException", "two", False)]


def operands_of(method):
    return [line["operand"] for line in method["instructions"] if line["operand"]]


@pytest.mark.also_on(8)
def test_il(runtime):
    with troubled(runtime) as target:
        truth = json.loads(ask(target, "code"))
        dump = Dump(target.pid)
        [fee], [greet], [broken] = (dump.whole("il", name)["methods"]
                                    for name in ("Code.Fee", "Greet", "DynamicClass.Broken"))
        proxy = next(frame for frame in dump.thread("Proxy")["frames"] if frame["name"].endswith("Pass")
                     or frame["name"].startswith("[method"))
        [emitted] = dump.whole("il", proxy["address"])["methods"]
        assert "no method is" in dump.run("il", "Code.Nothing", status=1).stderr
        assert "! IL_0001: add" in dump.text("il", "DynamicClass.Broken")
    assert (fee["size"], fee["source"], fee["invalid"]) == (truth["size"], "assembly", None)
    assert {'"fee"', "1234567", "int64 Bank.Code::total"} <= set(operands_of(fee)) and "finally" in fee["clauses"][0]
    assert (greet["source"], greet["invalid"], greet["locals"]) == ("dynamic", None, ["Bank.Account"])
    for operand, words in zip(operands_of(greet), ["Account", "Empty", "String", '"Hello "', "Concat"], strict=True):
        assert words in operand
    assert broken["invalid"]["offset"] == 1
    assert [line["opcode"] for line in emitted["instructions"]] == ["call", "ret"]


def test_all_il_of_the_class_library_is_valid(runtime):
    with troubled(runtime) as target:
        answer = Dump(target.pid).whole("il", "System.Threading.*", "-n", 100_000)
    assert len(answer["methods"]) == answer["count"] > 2000
    assert [method["name"] for method in answer["methods"] if method["invalid"]] == []


@pytest.mark.also_on(9)
def test_il_that_a_profiler_has_rewritten(runtime, out):
    with ready(dotnet(runtime), PROBE, "hookloop", 1000) as target:
        [before] = Dump(target.pid).whole("il", "Counted.Inlined")["methods"]
        with recording_of(target.pid, out, "--calls", "Counted.Inlined"):
            ask(target)
            [hooked] = Dump(target.pid).whole("il", "Counted.Inlined")["methods"]
    assert (before["source"], hooked["source"], hooked["invalid"]) == ("assembly", "profiler", None)
    assert [line["opcode"] for line in hooked["instructions"]].count("calli") == 3


def test_machine_code_memory_and_modules(runtime):
    # Otherwise calls are redirected to count them, between two looks.
    with troubled(runtime, DOTNET_TC_CallCounting=0) as target:
        address = json.loads(ask(target, "code"))["bytes"]
        dump = Dump(target.pid)
        [fee] = dump.whole("disassemble", "Code.Fee")["functions"]
        assert dump.whole("disassemble", fee["instructions"][3]["address"])["functions"] == [fee]
        memory = dump.whole("memory", address, 24)
        assert "clrscope" in dump.text("memory", address)
        assert "nothing can be read" in dump.run("memory", "0x1000", status=1).stderr
        assert "is no address" in dump.run("memory", "here", status=2).stderr
        modules = {module["path"].split("/")[-1]: module for module in dump.whole("modules")["modules"]}
    assert any(line["text"].endswith(("0x12d687", "#0xd687")) and line["line"] for line in fee["instructions"])
    assert any("Add" in line["target"]["name"] for line in fee["instructions"] if line["target"])
    assert bytes.fromhex(memory["parts"][0]["bytes"]).startswith(b"clrscope")
    array, function = memory["pointers"]
    assert array["object"]["type"] == "System.Byte[]" and "getppid" in function["code"]["name"]
    assert [modules[name]["kind"] for name in (TROUBLES.name, "System.Private.CoreLib.dll", "libcoreclr.so")] == [
        "il", "precompiled", "native"]
    assert modules["System.Private.CoreLib.dll"]["version"].split(".")[0] == runtime.split(".")[0]


@pytest.mark.also_on(8, take=captured)
@pytest.mark.also_on(11, take=taken_by_runtime)
@pytest.mark.parametrize("take", [taken_by_runtime, captured])
@pytest.mark.needs(DUMP_PEER)
def test_agrees_with_dotnet_dump(runtime, take, tmp_path):
    with troubled(runtime, "locks", "deadlock=monitor", "errors", "starve") as target:
        dump = take(runtime, target.pid, tmp_path / "core")
    text = ask_peer(dump, "clrthreads", "syncblk", "clrstack -all")
    threads = {thread["os_id"]: thread for thread in dump.whole("threads")["threads"] if thread["managed_id"]}
    assert {int(os_id, 16): int(own) for own, os_id in re.findall(r"^ *\d+ +(\d+) +(\w+) 0000", text, re.M)} == {
        os_id: thread["managed_id"] for os_id, thread in threads.items()}

    # The two spell names differently. In a call of a library the peer takes an address from the runtime's record.
    stacks = re.split(r"^OS Thread Id: 0x(\w+).*$", text, flags=re.M)[1:]
    assert len(stacks) == 2 * len(threads)
    for os_id, stack in zip(stacks[::2], stacks[1::2]):
        theirs = [(int(pointer, 16), int(address, 16) - 1)
                  for pointer, address in re.findall(r"^(\w{16}) (\w{16}) [^\[ ]", stack, re.M)]
        ours = [(int(frame["stack_pointer"], 16), int(frame["address"], 16))
                for frame in threads[int(os_id, 16)]["frames"]
                if frame["address"] and frame["kind"] in ("managed", "stub")]
        assert len(ours) == len(theirs), stack
        for own, other in zip(ours, theirs):
            assert own == other or (own[0] == other[0] and f"{other[1] + 1:016x} [InlinedCallFrame" in stack), stack

    theirs = {int(address, 16): (int(owner, 16), int(held) // 2, int(depth)) for held, depth, owner, address
              in re.findall(r"^ *\d+ \w{16} +(\d+) +(\d+) \w{16} +(\w+) +\d+ +(\w{16})", text, re.M)}
    # From .NET 11 on the peer sees no waiters.
    assert len(theirs) >= 3 and theirs == {
        int(lock["address"], 16): (lock["owners"][0]["thread"]["os_id"], len(lock["waiters"]) * (major(runtime) < 11),
                                   lock["owners"][0]["depth"])
        for lock in dump.whole("locks")["locks"] if lock["kind"] == "monitor" and not lock["thin"]}
    dump.target.unlink()
