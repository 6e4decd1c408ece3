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
def control_group(controller, *limits):
    """Gives a prefix that enters it, and the file of its limit. `limits` names that in version 1 and in version 2."""
    for base, limit in zip((f"/sys/fs/cgroup/{controller}", "/sys/fs/cgroup"), limits):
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
    pytest.skip(f"no {controller} control group can be made here")


def memory_group():
    return control_group("memory", "memory.limit_in_bytes", "memory.max")


def cpu_group():
    """Its limit is in microseconds for each 100 ms."""
    return control_group("cpu", "cpu.cfs_quota_us", "cpu.max")


def leave_room(limit, room):
    used = int(next(limit.parent.glob("memory.[uc][su][ar][gr]e*")).read_text())
    limit.write_text(str(used + room))


def kills_in(limit):
    """How many processes of the group the kernel has killed for want of memory."""
    counters = limit.with_name("memory.events" if limit.name == "memory.max" else "memory.oom_control").read_text()
    return int(dict(line.split() for line in counters.splitlines())["oom_kill"])
