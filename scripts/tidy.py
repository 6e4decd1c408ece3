#!/usr/bin/env python3
"""Runs clang-tidy on every C++ file of a CMake build folder's compile_commands.json.

Most of its time goes into library headers, so the files that the build compiles as one are checked as one. A pass is
remembered under the hash of all that was read, so a later run checks only what a change can affect.

A first run takes about 40 minutes of CPU time. Past TIDY_DEADLINE, in seconds since 1970, it goes on only with the
files that differ from the upstream branch, or without one from the commit before.
"""
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "clrscope/clang-tidy-passes"


def as_unified_source(file: Path) -> Path:
    """The static analyser looks into included source files only from a file with such a name."""
    copy = file.with_name(f"UnifiedSource-{file.stem}.cpp")
    copy.write_text(re.sub(r"(#include .*)", r"\1 // NOLINT(bugprone-suspicious-include)", file.read_text()))
    return copy


def fingerprint(file: Path, compiler: str, flags: list[str]) -> str:
    rule = subprocess.run([compiler, *flags, "-M", str(file)], capture_output=True, text=True).stdout
    read = sorted({Path(name).resolve() for name in shlex.split(rule.replace("\\\n", " "))[1:]})
    digest = hashlib.sha256(" ".join(flags).replace(str(ROOT), "").encode())
    for path in (ROOT / ".clang-tidy", file, *read):
        digest.update(path.read_bytes().replace(bytes(ROOT), b""))
    return digest.hexdigest()[:40]


def git(*words: str) -> str:
    return subprocess.run(["git", "-C", str(ROOT), *words], capture_output=True, text=True).stdout.strip()


def changed_files() -> list[str]:
    base = git("merge-base", "HEAD", "@{upstream}")
    names = git("diff", "--name-only", base if base not in ("", git("rev-parse", "HEAD")) else "HEAD~1").split()
    # A header stands for the source file beside it.
    return [re.sub(r"\.h$", ".cpp", name) for name in names]


def has_changed(entry: dict[str, str], changed: list[str]) -> bool:
    names = Path(entry["file"]).read_text() if "/Unity/" in entry["file"] else entry["file"]
    return any(f"{ROOT}/{name}" in names for name in changed)


def passes(entry: dict[str, str], deadline: float) -> bool | None:
    """None if there is no time left to check it."""
    file = Path(entry["file"])
    file = as_unified_source(file) if file.parent.name == "Unity" else file
    compiler, *words = shlex.split(entry["command"])
    flags = [word for word in words[:words.index("-o")] if word != "-fpch-preprocess"]
    mark = PASSES / fingerprint(file, compiler, flags)
    if not mark.exists():
        if time.time() > deadline:
            return None
        done = subprocess.run(["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(file), "--",
                               *flags], capture_output=True, text=True)
        if done.returncode != 0:
            print(done.stdout + done.stderr, flush=True)
            return False
        mark.touch()
    return True


def main(folder: str, only: str = "") -> int:
    entries = [entry for entry in json.loads((Path(folder) / "compile_commands.json").read_text())
               if not entry["file"].endswith(".pb.cc") and re.search(only, entry["file"])]
    changed = changed_files()
    deadline = float(os.environ.get("TIDY_DEADLINE", "inf"))
    # After the changed ones come the largest, so that no processor waits for the last one.
    entries.sort(key=lambda entry: (not has_changed(entry, changed), "/Unity/" not in entry["file"]))
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, entries,
                                [float("inf") if has_changed(entry, changed) else deadline for entry in entries]))
    print(f"clang-tidy: {results.count(True)} of {len(results)} translation units are clean."
          + (f" {results.count(None)} unchanged ones were left out for lack of time." if None in results else ""))
    return 0 if results and False not in results else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
