"""Control groups, namespaces and system call filters for the processes of a test."""
import contextlib
import os
import sys
from pathlib import Path

import pytest
from harness import wait_until

FILTER = """import ctypes, os, struct, sys
call, error = map(int, sys.argv[1:3])
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, call), (6, 0, 0, 0x50000 | error), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
assert ctypes.CDLL(None).prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execvp(sys.argv[3], sys.argv[3:])"""


def refusing(call, error):
    """A prefix under which that system call fails."""
    return [sys.executable, "-c", FILTER, str(call), str(error)]


def after(script):
    """A prefix that runs the script first."""
    return ["sh", "-c", f'{script} && exec "$@"', "-"]


@contextlib.contextmanager
def memory_group():
    """Gives a prefix that enters it, and the file of its limit."""
    for base, limit in (("/sys/fs/cgroup/memory", "memory.limit_in_bytes"), ("/sys/fs/cgroup", "memory.max")):
        group = Path(base) / f"clrscope-test-{os.getpid()}"
        with contextlib.suppress(OSError):
            group.mkdir()
        try:
            if (group / limit).exists():
                yield after(f"echo $$ > {group}/cgroup.procs"), group / limit
                return
        finally:
            if group.exists():
                wait_until(lambda: not (group / "cgroup.procs").read_text())
                group.rmdir()
    pytest.skip("no memory control group can be made here")


def leave_room(limit, room):
    used = int(next(limit.parent.glob("memory.[uc][su][ar][gr]e*")).read_text())
    limit.write_text(str(used + room))


def kills_in(limit):
    """How many processes of the group the kernel has killed for want of memory."""
    counters = limit.with_name("memory.events" if limit.name == "memory.max" else "memory.oom_control").read_text()
    return int(dict(line.split() for line in counters.splitlines())["oom_kill"])
