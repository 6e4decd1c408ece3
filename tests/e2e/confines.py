"""Control groups and namespaces for the processes of a test."""
import contextlib
import os
from pathlib import Path

import pytest
from harness import wait_until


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
