"""What protects the host from a container holds also where the kernel does not help."""
import errno
import os

import pytest
from confines import after
from filtered import refusing
from harness import PROBE, clrscope, environment, ready, record
from heaps import HELD, Heap, planted, runtime_folder

pytestmark = pytest.mark.root
OPENAT2 = 437


@pytest.mark.parametrize("error", [errno.ENOSYS, errno.EPERM])
@pytest.mark.parametrize("way", ["absolute link", "relative TMPDIR"])
def test_a_link_in_a_container_stays_inside_it_without_openat2(newest, way, error, tmp_path, out):
    """The folder is another one inside, and a walk that leaves the container finds no socket."""
    folder = tmp_path / "covered"
    folder.mkdir()
    (tmp_path / "link").symlink_to(folder)
    with ready("unshare", "--mount", *after(f"mount -t tmpfs none {folder}"), newest, PROBE, "serve", cwd=tmp_path,
               env=environment(TMPDIR="link" if way == "relative TMPDIR" else tmp_path / "link")) as target:
        recording = record(target.pid, out, seconds=0.3, prefix=refusing(OPENAT2, error=error))
    assert recording.report("--function", "Burn.Spin")["function"]["lines"] != []
    assert os.listdir(folder) == []


def test_code_of_the_target_is_not_run_by_a_root_that_cannot_become_nobody(runtime, tmp_path):
    stuck = ["setpriv", "--bounding-set=-setuid"]
    with planted(runtime, "roots") as target:
        for command in (["heap", "stats"], ["dump", "threads"]):
            assert "CAP_SETUID" in clrscope(*command, target.pid, prefix=stuck, status=1).stderr
        clrscope("dump", "capture", target.pid, "-o", tmp_path / "core", prefix=stuck)
    assert Heap(tmp_path / "core", "--runtime", runtime_folder(runtime)).held() == HELD
    (tmp_path / "core").unlink()
