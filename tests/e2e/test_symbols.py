"""Symbols that are not beside the program: from a folder or a server, during or after recording."""
import contextlib
import hashlib
import http.server
import re
import shutil
import subprocess
import urllib.request

import pytest
from clickhouse import free_ports
from harness import PROBE, Recording, clrscope, environment, serving, started, wait_until

MIX = "unsigned long probe::mix_first<unsigned long>(unsigned long)"


@pytest.fixture
def stripped(tmp_path):
    """The probe with a stripped library and no PDB, and a folder with what was taken out."""
    program, symbols = tmp_path / "program", tmp_path / "symbols"
    shutil.copytree(PROBE.parent, program)
    symbols.mkdir()
    library = program / "libprobe_first.so"
    subprocess.run(["objcopy", "--only-keep-debug", library, symbols / "libprobe_first.so.dbg"], check=True)
    subprocess.run(["strip", library], check=True)
    (program / "Probe.pdb").rename(symbols / "Probe.pdb")
    # The compiler's own copy must not be found either.
    assembly = (program / "Probe.dll").read_bytes()
    (program / "Probe.dll").write_bytes(assembly.replace(b"/obj/Probe/", b"/xxx/Probe/"))
    notes = subprocess.run(["readelf", "-n", library], capture_output=True, text=True, check=True).stdout
    return program, symbols, re.search(r"Build ID: (\w+)", notes)[1]


@pytest.fixture
def record_stripped(stripped, newest, out):
    def launch(*options, **more):
        clrscope("run", "-o", out, *options, "--", newest, stripped[0] / "Probe.dll", "shares", "native", 0.6, **more)
        return Recording(out)
    return launch


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def serve(folder, key, file):
    (folder / key).parent.mkdir(parents=True)
    shutil.copy(file, folder / key)


def test_nameless_frames_and_a_folder_afterwards(record_stripped, stripped):
    recording = record_stripped()
    nameless = recording.functions()["libprobe_first.so!?"]["self"]
    assert nameless > 0.15e9
    addresses = {name: item["self"] for name, item in recording.functions("--addresses").items()
                 if re.fullmatch(r"libprobe_first\.so\+0x[0-9a-f]+", name)}
    assert sum(addresses.values()) == nameless

    shutil.rmtree(stripped[0])
    assert recording.functions("--symbols", stripped[1])[MIX]["self"] == pytest.approx(nameless, rel=0.05)
    assert recording.report("--function", "Burn.Spin")["function"]["lines"] == []
    assert recording.report("--function", "Burn.Spin", "--symbols", stripped[1])["function"]["lines"] != []


def test_a_folder_while_recording(record_stripped, stripped):
    assert MIX in record_stripped("--symbols", stripped[1]).functions()


def test_symbols_of_another_build_are_not_used(record_stripped, stripped):
    shutil.copy(PROBE.parent / "libprobe_other.so", stripped[1] / "libprobe_first.so.dbg")
    (stripped[1] / "Probe.pdb").write_bytes(b"BSJB and nothing else")
    functions = record_stripped().functions("--symbols", stripped[1])
    assert "libprobe_first.so!?" in functions and not any("mix_" in name for name in functions)


@pytest.mark.parametrize("key", ["_.debug/elf-buildid-sym-{}/_.debug", "buildid/{}/debuginfo"])
def test_a_server_is_asked_once_and_only_when_given(record_stripped, stripped, file_server, key):
    folder, url, asked = file_server
    key = key.format(stripped[2])
    serve(folder, key, stripped[1] / "libprobe_first.so.dbg")
    recording = record_stripped()
    assert asked == []
    assert MIX in recording.functions("--symbol-server", url)
    assert MIX in recording.functions("--symbol-server", url)
    assert asked.count(f"/{key}") == 1


@pytest.mark.slow
def test_debuginfod(record_stripped, stripped, tmp_path):
    [port] = free_ports(1)
    url = f"http://127.0.0.1:{port}"

    def is_indexed():
        with contextlib.suppress(OSError):
            return urllib.request.urlopen(f"{url}/buildid/{stripped[2]}/debuginfo").status == 200

    with started("debuginfod", "-p", port, "-d", tmp_path / "index", "-F", stripped[1]):
        wait_until(is_indexed)
        done = clrscope("report", record_stripped().path, "--symbol-server", url)
    assert MIX in done.stdout and "cannot get symbols" not in done.stderr


def test_a_server_that_wants_the_checksum_of_a_pdb(record_stripped, stripped):
    """As NuGet's does. The checksum is that of the file with zeros in place of its id."""
    pdb = (stripped[1] / "Probe.pdb").read_bytes()
    start = int.from_bytes(pdb[pdb.index(b"#Pdb") - 8:][:4], "little")
    checksum = f"SHA256:{hashlib.sha256(pdb[:start] + bytes(20) + pdb[start + 20:]).hexdigest()}"

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            given = self.headers["SymbolChecksum"]
            self.send_response(403 if not given else 200 if given == checksum else 404)
            self.end_headers()
            self.wfile.write(pdb if given == checksum else b"")

    recording = record_stripped()
    with serving(Handler) as url:
        assert recording.report("--function", "Burn.Spin", "--symbol-server", url)["function"]["lines"] != []


def test_a_server_while_recording_puts_the_names_in_the_file(record_stripped, stripped, file_server, tmp_path):
    serve(file_server[0], f"buildid/{stripped[2]}/debuginfo", stripped[1] / "libprobe_first.so.dbg")
    recording = record_stripped("--symbol-server", file_server[1], env=environment(XDG_CACHE_HOME=tmp_path / "other"))
    assert MIX in recording.functions()
    assert recording.path.stat().st_mode & 0o777 == 0o600


def test_a_wrong_download_is_not_kept(record_stripped, stripped, file_server, tmp_path):
    serve(file_server[0], f"buildid/{stripped[2]}/debuginfo", PROBE)
    done = clrscope("report", record_stripped().path, "--symbol-server", file_server[1])
    assert "is not the file that was asked for" in done.stderr and "libprobe_first.so!?" in done.stdout
    assert [path for path in (tmp_path / "cache").rglob("*") if path.is_file()] == []
