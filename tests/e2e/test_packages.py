"""Each package, installed outside the checkout, profiles a program."""
import json
import os
import shutil
import subprocess

import pytest
import yaml
from clickhouse import PROGRAM, servers
from dumps import Dump
from harness import (HEAPS, PROBE, ROOT, Recording, children_of, clrscope, dotnet, environment, finish, kinds_of,
                     output_of, ready)
from heaps import Heap, runtime_folder
from roots import entering, make_root
from watching import checks_of

SYSTEMS = [*os.environ["OLD_GLIBC_RUNTIMES"].split(), os.environ["MUSL_RUNTIME"]]

pytestmark = [pytest.mark.install,
              pytest.mark.skipif("CLRSCOPE" in os.environ, reason="packages are made of the usual build")]


@pytest.fixture(scope="module")
def tree(packages):
    output_of("tar", "-xf", *packages.glob("*.tar.gz"), "-C", packages)
    return next(path for path in packages.iterdir() if path.is_dir())


def check_installed(executable, host, folder):
    own = {"executable": executable, "cwd": folder}
    assert clrscope("--version", **own).stdout == clrscope("--version").stdout
    assert str(ROOT) not in checks_of(**own)["run"]["detail"]
    clrscope("run", "-o", "out", "--", host, PROBE, "lookalike", **own)
    assert Recording(folder / "out").seconds("Probe.LookAlike.Run") > 0.4
    with ready(host, HEAPS, "roots", "busy") as target:
        clrscope("watch", target.pid, "-o", "window", "-d", "2s", "--snapshot-on", "memory:1MB", **own)
    assert "Shop.BySpinner" in clrscope("heap", "stats", *folder.glob("window/kept/*"), "--json", **own).stdout
    state = ["grep", "-E", "SigIgn|SigBlk", "/proc/self/status"]
    assert clrscope("run", "--", *state, status=125, **own).stdout == clrscope("run", "--", *state, status=125).stdout


def test_the_tarball(tree, newest, tmp_path):
    (tmp_path / "link").symlink_to(tree / "bin/clrscope")
    check_installed(tmp_path / "link", newest, tmp_path)
    assert {"libc6", "libstdc++6", "libssl3"} <= {path.name for path in tree.glob("share/doc/clrscope/licences/*")}


@pytest.mark.root
@pytest.mark.needs(PROGRAM)
def test_the_tarball_needs_no_file_of_the_host(tree, sample, tmp_path):
    shutil.copytree(tree, tmp_path / "opt")
    shutil.copy(sample.path, tmp_path / "recording")
    (tmp_path / "proc").mkdir()
    alone = {"prefix": ["unshare", "--mount", "--pid", "--fork", f"--root={tmp_path}", "--mount-proc"],
             "executable": "/opt/bin/clrscope", "env": environment(SSL_CERT_FILE="")}
    assert json.loads(clrscope("report", "/recording", "--json", **alone).stdout) == sample.report()
    assert checks_of(**alone)["run"]["works"] == "yes"
    (tmp_path / "folded").write_text("Größe;😀 7\n", encoding="utf-16")
    assert clrscope("export", "/folded", "--format", "folded", **alone).stdout.startswith("Größe;😀 7")
    with servers() as [server]:
        assert "install ca-certificates" in clrscope("report", server.secure_url, status=1, **alone).stderr
        (tmp_path / "etc/pki/tls/certs").mkdir(parents=True)
        shutil.copy(server.certificate, tmp_path / "etc/pki/tls/certs/ca-bundle.crt")
        assert "no tables of clrscope" in clrscope("report", server.secure_url, status=1, **alone).stderr


@pytest.mark.root
@pytest.mark.parametrize("system", [pytest.param(name, marks=pytest.mark.needs(dotnet(name))) for name in SYSTEMS])
def test_the_tarball_in_the_root_folder_of_another_system(tree, system, tmp_path):
    root = make_root(tmp_path / "root", system)
    shutil.copytree(tree, root / "opt")
    with ready(*entering(root), dotnet(system), "/app/Troubles.dll", "deadlock=monitor") as outer:
        inside = {"prefix": ["nsenter", "--mount", "--pid", "--root", "--wd", "--target", str(*children_of(outer.pid))],
                  "executable": "/opt/bin/clrscope"}
        assert checks_of(1, **inside)["record, watch"]["works"] == "yes"
        clrscope("record", 1, "--wall", "-d", "1s", "-o", "/tmp/waits", **inside)
        assert "Bank.Deadlocks." in clrscope("report", "/tmp/waits", "--thread", "Teller", **inside).stdout
        clrscope("snapshot", 1, "-o", "/tmp/heap", **inside)
        assert "Bank.Account" in Heap("/tmp/heap").text("stats", "--json", **inside)
        clrscope("dump", "capture", 1, "-o", "/tmp/core", **inside)
        core = Dump("/tmp/core", "--runtime", runtime_folder(system))
        assert kinds_of(core.json("analyze", **inside)) == ["deadlock"]
        clrscope("run", "-o", "/tmp/out", "--", dotnet(system), "/app/Probe.dll", "lookalike", **inside)
        assert Recording(root / "tmp/out").seconds("Probe.LookAlike.Run") > 0.4
        assert finish(outer)[0] == 0


def test_the_deb(packages, newest, tmp_path):
    [deb] = packages.glob("*.deb")
    assert "Inst clrscope" in output_of("apt-get", "install", "--simulate", deb)
    output_of("dpkg-deb", "-x", deb, tmp_path)
    check_installed(tmp_path / "usr/bin/clrscope", newest, tmp_path)
    assert (tmp_path / "lib/systemd/system/clrscope-watch.service").exists()


def test_the_dotnet_tool(packages, newest, tmp_path):
    (tmp_path / "nuget.config").write_text(
        f'<configuration><packageSources><clear/><add key="own" value="{packages}"/></packageSources></configuration>')
    output_of("dotnet", "tool", "install", "clrscope.tool", "--tool-path", "tools", "--configfile", "nuget.config",
              cwd=tmp_path, env=environment(NUGET_PACKAGES=tmp_path / "cache"))
    check_installed(tmp_path / "tools/clrscope", newest, tmp_path)
    (tmp_path / "tmp").mkdir()
    clrscope("--version", executable=tmp_path / "tools/clrscope", env=environment(TMPDIR=tmp_path / "tmp"))
    assert list((tmp_path / "tmp").iterdir()) == []


def test_an_install_from_a_git_url(newest, tmp_path):
    output_of("git", "clone", f"file://{ROOT}", tmp_path / "clone")
    output_of(tmp_path / "clone/install.sh", tmp_path / "prefix")
    shutil.rmtree(tmp_path / "clone")
    check_installed(tmp_path / "prefix/bin/clrscope", newest, tmp_path)


@pytest.mark.parametrize("line, wanted",
                         [("wa", ["watch"]), ("heap st", ["statics", "stats", "strings"]),
                          ("watch --snap", ["--snapshot-on"]),
                          ("dump threads 12 --js", ["--json"])])
def test_completion(tree, line, wanted):
    share = tree / "share"
    bash = f"""source {share}/bash-completion/completions/clrscope; COMP_WORDS=(clrscope {line})
               COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _clrscope; printf '%s\\n' "${{COMPREPLY[@]}}" """
    zsh = f"""fpath=({share}/zsh/site-functions); autoload _clrscope
              words=(clrscope {line}); CURRENT=$#words; PREFIX=$words[-1]
              _describe() {{ print -l -- ${{(M)${{${{(P)2}}%%:*}}:#$PREFIX*}} }}; _clrscope"""
    fish = f"source {share}/fish/vendor_completions.d/clrscope.fish; complete -C 'clrscope {line}'"
    for shell, script in [("bash", bash), ("zsh", zsh), ("fish", fish)]:
        assert sorted(offer.split("\t")[0] for offer in output_of(shell, "-c", script).splitlines()) == wanted, shell


def test_the_man_page_has_every_option(tree):
    done = subprocess.run(["man", "--warnings", "-l", tree / "share/man/man1/clrscope.1"], capture_output=True,
                          text=True,
                          env=environment(MANWIDTH=200))
    assert (done.returncode, done.stderr) == (0, "") and "clrscope dump analyze" in done.stdout
    options = {word for word in clrscope("watch", "--help").stdout.split() if word.startswith("--")} - {"--help"}
    assert "--segment" in options and [word for word in options if word not in done.stdout] == []


def test_the_commands_of_the_unit_and_the_manifests_are_right(tmp_path):
    pods = [each["spec"].get("template", each)["spec"]
            for each in yaml.safe_load_all((ROOT / "packaging/kubernetes.yaml").read_text())]
    commands = [each["command"] for pod in pods for each in pod["containers"] if "command" in each]
    commands.append(
        (ROOT / "packaging/clrscope-watch.service").read_text().split("ExecStart=")[1].split(" $")[0].split())
    assert len(commands) == 3
    for _, *words in commands:
        words[words.index("--output") + 1] = tmp_path / "window"
        clrscope(*[word if "http:" not in str(word) else "http://127.0.0.1:1" for word in words], "none", "-d", "1ms")
