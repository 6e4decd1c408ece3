"""Hangs of async methods and of requests."""
import contextlib
import socket
import time
from urllib.parse import urlsplit

import pytest
from dumps import Dump, captured, names_of, place_of, troubled
from harness import wait_until
from lending import marked_line
from lent import lending


def at(method, remark):
    return f"Bank.AsyncHangs.{method} {place_of('AsyncHangs.cs', remark)}"


BEHIND = "1 more thread is held up"
HANGS = {
    "ring": ("deadlock", ["of 5 async methods", f"which {at('Move', 'second door')} holds (inferred)", BEHIND]),
    "self": ("deadlock", [f"{at('Post', 'post')} awaits {at('Check', 'check')}", "Bank.AsyncHangs.Ledger",
                          "has a time limit", BEHIND]),
    "using": ("deadlock", [f"which {at('Open', 'reopening')} holds (inferred)", BEHIND]),
    "two-units": ("deadlock", [f"{at('Serve', 'second teller')} awaits Bank.AsyncHangs.Tellers", BEHIND]),
    "with-thread": ("deadlock", ["of 2 threads and 1 async method", "the monitor of Bank.AsyncHangs.Counter",
                                 "which Bank.AsyncHangs.Book", BEHIND]),
    "context": ("deadlock", ["Bank.Awaits.FetchBalance", "can go on only on 'Teller'", "SynchronizationContext"]),
    "missed-release": ("stuck-await", [at("Withdraw", "withdrawal"), "a Release was probably missed", BEHIND]),
    "forsaken": ("stuck-await", [f"{at('Forsake', 'promise')} awaits a task that nothing can complete", BEHIND])}


@pytest.mark.also_on(8, 11, plant="self")
@pytest.mark.parametrize("plant", HANGS)
def test_a_hang_live_and_in_a_core(runtime, plant, tmp_path):
    kind, phrases = HANGS[plant]
    with troubled(runtime, f"async={plant}") as target:
        live = Dump(target.pid)
        wait_until(live.findings)
        for dump in (live, captured(runtime, target.pid, tmp_path / "core")):
            [finding] = dump.findings()
            assert finding["kind"] == kind
            assert [words for words in phrases if words not in finding["message"]] == [], finding["message"]
    (tmp_path / "core").unlink()


def test_an_await_that_has_ended_is_not_shown_as_waiting(runtime):
    with troubled(runtime, "async=context") as target:
        wait_until(Dump(target.pid).findings)
        [stack] = Dump(target.pid).whole("async")["stacks"]
    assert stack["ready"] and names_of(stack["frames"])[0] == "Bank.Awaits.FetchBalance"


def test_waits_that_can_end_are_listed_and_are_no_finding(runtime):
    with troubled(runtime, "async=idle") as target:
        dump = Dump(target.pid)
        assert dump.findings() == []
        text = " ".join(dump.text("analyze").split())
        [tellers] = [each for each in dump.whole("locks")["locks"] if each["name"] == "Bank.AsyncHangs.Tellers"]
    assert f"{at('Hear', 'signal')}: semaphore" in text and ": timer" in text
    assert sorted(name.split()[0] for name in tellers["inferred_holders"]) == [
        "Bank.AsyncHangs.Rest", "Bank.AsyncHangs.Serve"]


@contextlib.contextmanager
def in_flight(service, paths):
    dump = Dump(service.process.pid)
    with contextlib.ExitStack() as stack:
        for path in paths:
            client = stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(service.url).port)))
            client.sendall(f"GET {path}?key=hunter HTTP/1.1\r\nHost: lending\r\n\r\n".encode())
            wait_until(lambda: path in [each["path"] for each in dump.json("requests")["requests"]])
        yield


def test_requests_behind_a_semaphore(runtime, servers, tmp_path):
    paths = ["/desk/1", "/desk/2", "/desk/3", "/desk/blocking/4"]
    with lending(runtime, servers, tmp_path) as service:
        service.get("/rules")
        start = time.monotonic()
        with in_flight(service, paths):
            live = Dump(service.process.pid)
            wait_until(live.findings)
            for dump in (live, captured(runtime, service.process.pid, tmp_path / "core")):
                requests = dump.whole("requests")["requests"]
                assert [(each["method"], each["path"], each["waits_for"]) for each in requests] == [
                    ("GET", path, "task" if path < "/desk/3" else "semaphore") for path in paths]
                assert 0 < requests[0]["age_seconds"] < time.monotonic() - start + 1
                assert {names_of(each["frames"])[0] for each in requests} == {"Lending.Faults.Desk"}
                assert requests[3]["thread"] and "hunter" not in dump.text("requests")
            [finding] = live.findings()
            service.get("/desk/open")
    assert finding["kind"] == "stuck-await"
    for words, mark in [("2 calls wait for it", "queues"), ("2 are waiting (task)", "serves")]:
        assert f"{words} in Lending.Faults.Desk (Faults.cs:{marked_line('Faults.cs', mark)})" in finding["message"]
    (tmp_path / "core").unlink()


@pytest.mark.parametrize("database", ["postgres", pytest.param("mariadb", marks=pytest.mark.slow)])
def test_requests_behind_a_pool_of_connections(runtime, database, servers, tmp_path):
    with lending(runtime, servers, tmp_path) as service:
        service.get(f"/keep/{database}")
        with in_flight(service, [f"/keep/{database}"]):
            live = Dump(service.process.pid)
            wait_until(live.findings)
            [finding] = live.findings()
    assert finding["kind"] == "pool-exhausted" and f"1 request (GET /keep/{database}" in finding["message"]
    assert f"Lending.Faults.Keep (Faults.cs:{marked_line('Faults.cs', 'keeps')})" in finding["message"]
