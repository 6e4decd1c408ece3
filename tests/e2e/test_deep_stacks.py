"""The manual's figure for the memory to read many different deep stacks."""
import os
import subprocess

import pytest
from harness import BUILD, CLRSCOPE, output_of

STACKS, FRAMES = 30_000, 30


def peak_bytes(*arguments):
    with subprocess.Popen([CLRSCOPE, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss * 1024


@pytest.mark.slow
@pytest.mark.skipif("CLRSCOPE" in os.environ, reason="another build, such as one with sanitizers, needs more")
@pytest.mark.parametrize("command, files", [("report", 1), ("diff", 2)])
def test_memory_for_each_frame(sample, tmp_path, command, files):
    def peak(stacks):
        paths = [tmp_path / f"{seed}.clrscope" for seed in range(1, files + 1)]
        for seed, path in enumerate(paths, 1):
            output_of(BUILD / "make_recording", sample.path, path, stacks, FRAMES, seed)
        return peak_bytes(command, *paths)
    assert (peak(2 * STACKS) - peak(STACKS)) / (STACKS * FRAMES * files) < 90
