"""Programs that are published self-contained, as a single file, with ReadyToRun or with NativeAOT."""
import json
import re
import subprocess

import pytest
from dumps import Dump
from harness import BUILD, ROOT, Recording, clrscope, environment, finish, lacking, ready, record, weight_of
from heaps import Heap, snapshot
from watching import checks_of

SINGLE, READY = "PublishSingleFile=true", "PublishReadyToRun=true"
# The last takes minutes: it compiles the whole framework into one image.
FORMS = {"self-contained": [READY], "single-file": [SINGLE], "aot": ["PublishAot=true"],
         "compressed": [SINGLE, "EnableCompressionInSingleFile=true"], "composite": [SINGLE, READY]}
WORK = ("Deployed.Program.Work", "Deployed.Program.Spin")
# The precompiled code then stays in use.
PRECOMPILED = environment(DOTNET_TieredCompilation=0)


def published(form):
    """Into the build folder, so that only the first run compiles it."""
    folder = BUILD / "published" / form
    properties = [f"-property:{each}" for each in [*FORMS[form], f"ArtifactsPath={folder}/work"]]
    done = subprocess.run(["dotnet", "publish", ROOT / "tests/programs/Deployed", "--runtime", "linux-x64",
                           "--self-contained",
                           "--output", folder, "--disable-build-servers", *properties], capture_output=True, text=True)
    if re.search("error NU1(101|102|301)", done.stdout):
        lacking(f"the packages for {form} could not be downloaded")
    assert done.returncode == 0, done.stdout
    return folder / "Deployed"


def check_profile(recording):
    stacks = recording.stacks("--thread", "busy")
    assert weight_of(stacks, *WORK) > 0.9 * sum(weight for _, weight in stacks) > 0.05e9
    assert recording.report("--thread", "busy")["truncated"] == 0
    lines = (ROOT / "tests/programs/Deployed/Program.cs").read_text().splitlines()
    heaviest = max(recording.report("--function", WORK[0])["function"]["lines"], key=lambda each: each["total"])
    assert lines[heaviest["line"] - 1].endswith("// the call")


@pytest.mark.parametrize("form", ["single-file", pytest.param("self-contained", marks=pytest.mark.slow),
                                  pytest.param("compressed", marks=pytest.mark.slow),
                                  pytest.param("composite", marks=pytest.mark.slow)])
def test_all_works(form, tmp_path, out):
    program = published(form)
    clrscope("run", "-o", out, "--", program, env=PRECOMPILED)
    check_profile(Recording(out))
    with ready(program, env=PRECOMPILED) as target:
        assert [row["status"] for row in json.loads(clrscope("ps", "--json").stdout)
                if row["pid"] == target.pid] == ["ready"]
        checks = checks_of(target.pid)
        assert ("single-file" if SINGLE in FORMS[form] else form) in checks["record, watch"]["detail"]
        assert checks["snapshot, heap"]["works"] == "yes"
        check_profile(record(target.pid, out, "--all"))
        clrscope("dump", "capture", target.pid, "-o", tmp_path / "core")
        for heap in (Heap(target.pid), snapshot(target.pid, tmp_path / "heap"), Heap(tmp_path / "core")):
            assert heap.types("--reachable")["Deployed.Parcel"]["count"] == 1234
        for source in (target.pid, tmp_path / "core"):
            assert WORK[0] in [frame["name"] for frame in Dump(source).thread("busy")["frames"]]
        assert finish(target)[0] == 0


@pytest.mark.slow
def test_native_aot_gets_a_clear_message(out):
    program = published("aot")
    assert "NativeAOT" in clrscope("run", "-o", out, "--", program, status=125).stderr
    with ready(program) as target:
        assert [row["status"] for row in json.loads(clrscope("ps", "--json").stdout)
                if row["pid"] == target.pid] == ["NativeAOT"]
        for command in (["record", "-o", out], ["heap", "stats"], ["dump", "analyze"]):
            assert f"perf record -g -p {target.pid}" in clrscope(*command, target.pid, status=1).stderr
        assert "perf record" in checks_of(target.pid, status=1)["record, watch"]["fix"]
        assert finish(target)[0] == 0
