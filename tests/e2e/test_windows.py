"""clrscope.exe under Wine, beside the Linux build."""
import json
import re
import shutil
import signal
import urllib.request
import zipfile

import pytest
from etw import shop
from harness import OUTSIDE, ROOT, ask, clrscope, environment, finish, output_of, started
from stored import STORED
from test_etl import library, trace_with  # noqa: F401
from wine import EXECUTABLE, clrscope_exe, on_windows, root_of, wine, wine_environment

pytestmark = pytest.mark.windows
RECORDINGS = sorted(path.name for path in STORED.iterdir() if path.suffix == ".clrscope" or path.is_dir())
SNAPSHOTS = sorted(path.name for path in STORED.glob("*.clrheap"))


def same_output(*arguments, cwd=STORED):
    ours, theirs = (run(*arguments, cwd=cwd).stdout for run in (clrscope, clrscope_exe))
    assert ours and ours == theirs, arguments
    return ours


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_stored_recording_gives_the_same_json(name):
    for metric in json.loads(same_output("report", name, "--json"))["recording"]["metrics"]:
        same_output("report", name, "--json", "--metric", metric)
    same_output("report", name)
    same_output("diff", name, name, "--json")
    for form in "folded", "speedscope":
        same_output("export", name, "--format", form)
    if name != "window":
        same_output("events", name, "--json")


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_a_stored_snapshot_gives_the_same_json(name, tmp_path):
    for command in (["stats", "--retained"], ["findings"], ["dominators"], ["why", "Shop.Order"], ["diff", name],
                    ["sql", "select type, sum(size) from objects group by 1 order by 2 desc, 1"]):
        same_output("heap", command[0], name, *command[1:], "--json")
    clrscope_exe("export", STORED / name, "--format", "gcdump", "-o", tmp_path / "heap.gcdump")
    same_output("heap", "stats", "heap.gcdump", "--json", cwd=tmp_path)


@pytest.mark.skipif(not OUTSIDE.exists(), reason="the outside files are not here")
def test_outside_traces_give_the_same_json():
    for path in [*OUTSIDE.glob("*.etl.zip"), *OUTSIDE.glob("*diagsession.zip"), *OUTSIDE.glob("*.nettrace")]:
        same_output("events", path.name, "--count", "--json", cwd=OUTSIDE)
    same_output("report", "net.4.5.2.x64.etl.zip", "--json", cwd=OUTSIDE)


def test_a_pdb_from_a_server_and_a_cabinet(library, file_server, tmp_path):  # noqa: F811
    pdb, guid, age, _, _ = library
    trace_with(library, tmp_path / "own.etl")
    output_of("gcab", "--create", "--zip", "own.diagsession", "own.etl", cwd=tmp_path)
    served, url, _ = file_server
    (served / f"own.pdb/{guid.hex}{age:X}").mkdir(parents=True)
    shutil.copy(pdb, served / f"own.pdb/{guid.hex}{age:X}/own.pdb")
    command = ["export", tmp_path / "own.diagsession", "--format", "folded"]
    named = clrscope(*command, "--symbols", pdb.parent).stdout
    assert "shop::Cart::add" in named and named == clrscope_exe(*command, "--symbol-server", url).stdout


def test_paths_with_spaces_any_script_and_over_260_characters(tmp_path):
    folder = tmp_path / "Größe 測定 🚀" / ("long " * 30 + "a") / ("long " * 30 + "b")
    folder.mkdir(parents=True)
    trace = shop().save(folder / "магазин 1.etl")
    (folder / "出力.txt").write_text("old")
    clrscope_exe("export", trace, "--format", "folded", "-o", folder / "出力.txt")
    assert (folder / "出力.txt").read_text() == clrscope("export", trace, "--format", "folded").stdout
    assert sorted(path.name for path in folder.iterdir()) == ["магазин 1.etl", "出力.txt"]
    assert f'"{on_windows(trace)}"' in clrscope_exe("report", trace).stdout
    (tmp_path / "мои 🚀").mkdir()
    clrscope_exe("export", trace, "--format", "folded", "-o", "мои 🚀\\new.txt", cwd=tmp_path)
    shutil.copytree(STORED / "window", tmp_path / "мои 🚀/window")
    same_output("report", "мои 🚀/window", "--json", cwd=tmp_path)
    assert (tmp_path / "мои 🚀/new.txt").exists()
    assert "нет.etl: No such file" in clrscope_exe("report", folder / "нет.etl", status=1).stderr


def test_view_serves_its_page_until_ctrl_c():
    with started("wine", EXECUTABLE, "view", on_windows(STORED / "shop.clrscope"), "--no-browser",
                 env=wine_environment()) as view:
        address = view.stdout.readline().strip()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"app.js" in direct.open(address).read()
        assert json.load(direct.open(address + "api/about", b"{}"))["name"] == "shop.clrscope"
        port = re.search(r":(\d+)/", address)[1]
        assert "cannot listen" in clrscope_exe("view", STORED / "shop.clrscope", "--port", port, status=1).stderr
        view.send_signal(signal.SIGINT)
        assert view.wait(30) == 0


def test_mcp_answers_and_ends_with_its_input():
    def call(method, **parameters):
        return json.loads(ask(server, json.dumps({"id": 1, "method": method, "params": parameters})))["result"]

    with started("wine", EXECUTABLE, "mcp", env=wine_environment()) as server:
        on_linux = json.loads(clrscope("mcp", input='{"id": 1, "method": "tools/list"}\n').stdout)["result"]
        assert [tool["name"] for tool in call("tools/list")["tools"]] == [tool["name"] for tool in on_linux["tools"]]
        answer = call("tools/call", name="report", arguments={"file": on_windows(STORED / "shop.clrscope")})
        assert not answer["isError"] and "GET /spiky/{id}" in answer["content"][0]["text"]
        assert finish(server) == (0, "")


def test_what_needs_linux_is_refused_by_name(tmp_path):
    for command in ["watch"], ["gc-run", "--", "a"]:
        assert f"`clrscope {command[0]}` does not work on Windows" in clrscope_exe(*command, status={1, 125}).stderr
    assert "--nativemem does not work on Windows" in clrscope_exe("run", "--nativemem", "--", "a", status=125).stderr
    (tmp_path / "core").write_bytes(b"\x7fELF" + bytes(100))
    assert "only on Linux" in clrscope_exe("heap", "stats", tmp_path / "core", status=1).stderr


def test_the_zip_and_the_dotnet_tool(tmp_path):
    output_of(ROOT / "scripts/package.sh", "--with-windows", tmp_path, env=environment(CLRSCOPE_IS_BUILT=1))
    for pattern, folder in ("*-windows-x64.zip", "zip"), ("clrscope.tool.*.nupkg", "tool"):
        zipfile.ZipFile(*tmp_path.glob(pattern)).extractall(tmp_path / folder)
    [program], [tool] = tmp_path.glob("zip/*/clrscope.exe"), tmp_path.glob("tool/tools/*/any/*.runtimeconfig.json")
    command = ["export", STORED / "names.clrscope", "--format", "folded"]
    assert clrscope(*command).stdout == wine(program, *command) == wine(
        root_of("10.0.15") / "dotnet.exe", tool.with_suffix("").with_suffix(".dll"), *command)
    assert [path.name for path in tmp_path.glob("*/**/clrscope_agent.dll")] == 2 * ["clrscope_agent.dll"]
    assert {"curl", "llvm-19-dev", "libmspack"} < {path.name for path in (program.parent / "licences").iterdir()}
