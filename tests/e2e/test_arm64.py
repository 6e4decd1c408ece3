"""What only arm64 has. scripts/arm64/test.sh runs these, on an emulated machine."""
import os
import subprocess
import zipfile

import pytest
from harness import AWAITING, BUILD, PROBE, Recording, clrscope, dotnet, weight_of

pytestmark = pytest.mark.skipif(os.uname().machine != "aarch64", reason="needs arm64: runs with --full")


def test_the_kernel_has_the_pages_that_were_asked_for():
    assert os.sysconf("SC_PAGESIZE") == int(os.environ["ARM64_PAGE"]) * 1024


def test_stacks_pass_through_every_kind_of_code(profile):
    """The probe's library signs its return addresses, where the processor can."""
    recording = profile("shares", "native", 6, options=["--rate", 1000])
    stacks, report = recording.stacks(), recording.report()
    assert report["samples"] > 3000 and report["truncated"] <= report["samples"] / 500
    assert "[unknown]" not in recording.functions()
    spin = "unsigned long probe::mix_first<unsigned long>(unsigned long)"
    assert weight_of(stacks, spin) == weight_of(stacks, "native_spin", spin) > 1.5e9
    assert weight_of(stacks, "Probe.Shares.CalledBack") == weight_of(
        stacks, "native_call_back", "Probe.Shares.CalledBack") > 0.8e9
    assert all("Probe.Shares.Run" in frames and frames[0] == "_start"
               for frames, _ in stacks if {spin, "Probe.Shares.CalledBack"} & set(frames))


def test_a_blocked_leaf_has_a_caller_that_is_not_known(profile):
    stacks = profile("leafwait", options=["--wall"]).stacks()
    frames, weight = max((stack for stack in stacks if "Program.Main" in stack[0]), key=lambda stack: stack[1])
    assert frames[0] == "_start" and frames[-2:] == ["[unknown]", "syscall"] and weight > 2.5e9


def test_stacks_go_through_awaits(runtime, out):
    clrscope("run", "--async", "-o", out, "--", dotnet(runtime), AWAITING)
    chain = ["[blocking wait]", "Awaiting.Program.Main", *["Awaiting.Program.Recursive"] * 4, "Awaiting.Burn.Deepest"]
    stacks = Recording(out).stacks()
    assert weight_of(stacks, *chain) > 0.8 * weight_of(stacks, chain[-1])


@pytest.mark.parametrize("kind", ["tar.gz", "deb", "nupkg"])
def test_each_package_profiles_a_program(runtime, kind, tmp_path):
    [package] = (BUILD / "packages").glob("clrscope.tool.*.nupkg" if kind == "nupkg" else f"*arm64.{kind}")
    if kind == "nupkg":
        zipfile.ZipFile(package).extractall(tmp_path)
        command = [dotnet(runtime), *tmp_path.glob("tools/*/any/Tool.dll")]
    else:
        subprocess.run(["dpkg-deb", "-x", package, "."] if kind == "deb" else ["tar", "-xf", package], check=True,
                       cwd=tmp_path)
        command = [*tmp_path.glob("*/bin/clrscope")]
    clrscope("run", "-o", tmp_path / "out", "--", dotnet(runtime), PROBE, "shares", "loops", 2, prefix=command[:-1],
             executable=command[-1])
    assert Recording(tmp_path / "out").seconds("Probe.Shares.LoopA") > 0.5
