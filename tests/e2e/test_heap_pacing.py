"""A snapshot leaves a busy process its CPU time."""
import resource
import time

import pytest
from confines import cpu_group
from conftest import RUNTIMES
from harness import clrscope
from heaps import HELD, Heap, planted


def cpu_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@pytest.mark.root
@pytest.mark.alone
@pytest.mark.slow
def test_a_snapshot_takes_little_of_a_quota_that_the_process_uses_up(tmp_path):
    with cpu_group() as (inside, limit), \
            planted(RUNTIMES[-1], "roots", "forest=6000000", "rewriting=1", prefix=inside) as target:
        limit.write_text("90000")
        start, before = time.monotonic(), cpu_of_children()
        clrscope("snapshot", target.pid, "-o", tmp_path / "heap", prefix=inside)
        cpus = (cpu_of_children() - before) / (time.monotonic() - start)
    # Without pauses it takes half of the quota or more.
    assert cpus < 0.9 / 3
    assert Heap(tmp_path / "heap").held() == HELD
