"""Whom `clrscope view` answers, and what it says to bad input."""
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import CLRSCOPE, clrscope, environment, started, wait_until
from pages import asked, request, viewer


@pytest.fixture(scope="module")
def address(sample):
    with viewer(CLRSCOPE, sample.path) as (own, _):
        yield own


def test_it_listens_on_loopback_alone(address):
    port = f":{urlsplit(address).port:04X}"
    rows = [line.split() for name in ("tcp", "tcp6") if (path := Path("/proc/net", name)).exists()
            for line in path.read_text().splitlines()]
    assert [row[1] for row in rows if row[1].endswith(port) and row[3] == "0A"] == [f"0100007F{port}"]


def test_it_wants_a_random_token(address, sample):
    token = urlsplit(address).path
    assert re.fullmatch("/[0-9a-f]{32}/", token) and request(address, "").status == 200
    with viewer(CLRSCOPE, sample.path) as (other, _):
        assert urlsplit(other).path != token
        for start in ("/", urlsplit(other).path, token[:-2] + "/", token[:-1] + "0/"):
            assert request(address, start + "app.js").status == 403
            assert request(address, start + "api/about", "{}").status == 403


def test_an_address_of_an_earlier_run_gets_a_page_that_says_so(address):
    response = request(address, f"/{'0' * 32}/")
    assert response.getheader("Content-Type").startswith("text/html") and "clrscope view" in response.body
    assert "Open the whole address" in asked(address.replace(urlsplit(address).path, "/0/"), "about", 403)["error"]


def test_it_checks_host_and_origin(address):
    own = urlsplit(address).netloc
    for host in (own, "localhost:9000", "localhost"):
        assert request(address, "api/about", "{}", Host=host, Origin=f"http://{host}").status == 200
    for host in ("shop.example", "localhost.shop.example:80", "127.0.0.1.shop.example", "127.0.0.11", ""):
        assert request(address, "", Host=host).status == 403
    for origin in ("http://shop.example", "null", "http://127.0.0.1:1", f"https://{own}"):
        assert request(address, "api/about", "{}", Origin=origin).status == 403


def test_it_serves_no_other_file_and_the_page_needs_none(address, sample):
    for path in (sample.path.name, f"../..{sample.path}", f"%2e%2e/%2e%2e{sample.path}", f".{sample.path}", "api/about",
                 "x" * 5000):
        assert request(address, path).status == 404
    page = request(address, "")
    assert "default-src 'none'" in page.getheader("Content-Security-Policy")
    assert re.findall('(?:src|href)="([^"]*)"', page.body) == ["data:,", "app.css", "app.js"]
    assert "preact" in request(address, "licences.txt").body


def test_a_bad_request_is_explained(address):
    for body in ("[", "[]", '{"from": 1}', "[" * 100_000):
        assert "JSON object of strings" in request(address, "api/about", body).body
    assert "no whole number" in asked(address, "recording/functions", 400, functions_rows="-1")["error"]
    assert "no number of seconds" in asked(address, "recording/flame", 400, to="nan")["error"]
    assert "must start before" in asked(address, "recording/series", 400, to=0)["error"]
    assert "Record again with --gc" in asked(address, "recording/regions", 400)["error"]
    assert asked(address, "recording/series", series="cpu", start=1000)["series"] == {"cpu": []}
    asked(address, "heap/sql", 404, query="SELECT 1")


def test_the_browser_gets_an_address_that_works_once(sample, tmp_path):
    program = tmp_path / "browser"
    program.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/part && mv {tmp_path}/part {tmp_path}/address\n')
    program.chmod(0o755)
    with started(CLRSCOPE, "view", sample.path, env=environment(BROWSER=program)) as process:
        address = process.stdout.readline().strip()
        wait_until((tmp_path / "address").exists)
        path = urlsplit((tmp_path / "address").read_text().strip()).path
        assert urlsplit(address).path.strip("/") not in path
        assert request(address, path).getheader("Location") == urlsplit(address).path
        assert request(address, path).status == 403


def test_bad_input_fails_before_it_listens(address, sample, tmp_path):
    def refusal(*arguments, status=1):
        done = clrscope("view", "--no-browser", *arguments, status=status, timeout=30)
        assert done.stdout == ""
        return done.stderr

    (tmp_path / "text").write_text("not a recording")
    assert "Choose another with --port" in refusal(sample.path, "--port", urlsplit(address).port)
    assert "clrscope reads its own recordings" in refusal(tmp_path / "text")
    assert str(tmp_path / "missing") in refusal(sample.path, "--baseline", tmp_path / "missing")
    assert "no .NET process" in refusal("no-such-program")
    assert "nothing is recorded" in refusal(sample.path, "--wall", status=2)
    assert "of the same kind" in refusal(sample.path, "--baseline", CLRSCOPE, status=2)
