"""Root folders with a runtime and the test programs, and no more of a system than they need."""
import re
import shutil
from pathlib import Path

from confines import after
from harness import HEAPS, PROBE, TROUBLES, dotnet, output_of


def copy_into(root, path):
    inside = root / Path(path).relative_to("/")
    inside.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, inside)


def entering(root):
    """A prefix that runs a command there, in namespaces of its own."""
    return ["unshare", "--mount", "--pid", "--kill-child",
            *after(f"mount --rbind /dev {root}/dev && mount -t proc proc {root}/proc"), "chroot", root]


def make_root(root, version):
    """The programs are in /app, and the runtime at the path that it has outside."""
    runtime = dotnet(version).parent
    shutil.copytree(runtime, root / runtime.relative_to("/"), symlinks=True,
                    ignore=shutil.ignore_patterns("Microsoft.AspNetCore.App"))
    for program in (PROBE, HEAPS, TROUBLES):
        shutil.copytree(program.parent, root / "app", dirs_exist_ok=True)
    if "glibc" in version:
        # Where Debian's loader, which the tarball has, would look for what it lacks.
        shutil.copytree(runtime / "lib", root / "lib/x86_64-linux-gnu", symlinks=True)
    elif "musl" in version:
        copy_into(root, "/lib/ld-musl-x86_64.so.1")
    else:
        for path in re.findall(r"(/\S+) \(0x", output_of("ldd", *runtime.glob("shared/*/*/libcoreclr.so"))):
            copy_into(root, path)
    for name in ("dev", "proc", "tmp"):
        (root / name).mkdir()
    (root / "tmp").chmod(0o1777)
    return root
