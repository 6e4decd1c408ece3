#!/usr/bin/env python3
"""Checks that each kind of fact stays in its one folder of src/. The build checks only which folders see which."""
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

SOURCES = Path(__file__).resolve().parents[1] / "src"
IN_TARGET = ("base/", "clr/", "wire/", "unwind/", "agent/", "gc/")


@dataclass(frozen=True)
class Rule:
    what: str
    pattern: str
    homes: tuple[str, ...]  # the starts of the paths where it may stand
    within: str = ""  # the start of the paths that are checked


RULES = [
    Rule("a path of /proc or /sys", r'"/(proc|sys)[/"]', ("os/linux/", *IN_TARGET)),
    Rule("a call that only Linux has",
         r"(?<![\w.>:])(ptrace|syscall|prctl|ppoll|accept4|eventfd|signalfd|memfd_create|mremap|madvise|fstatv?fs"
         r"|sched_getaffinity|getrandom|malloc_trim|mallopt|process_vm_readv|fallocate)\(|\bO_(PATH|TMPFILE)\b"
         r"|#include <linux/", ("os/linux/", *IN_TARGET)),
    Rule("a header of the Linux layer", r'#include "os/linux/', ("os/linux/",)),
    Rule("the agent's protocol in the profile model", r'#include "wire/|\bwire::', (), within="profile/"),
]


def without_comments(text: str) -> str:
    return re.sub(r'("(?:[^"\\\n]|\\.)*")|//.*', lambda match: match[1] or "", text)


def violations(name: str, text: str) -> Iterator[str]:
    code = without_comments(text)
    for rule in RULES:
        if name.startswith(rule.within) and not name.startswith(rule.homes):
            for match in re.finditer(rule.pattern, code):
                line = code.count("\n", 0, match.start()) + 1
                home = f" It belongs in src/{rule.homes[0]}." if rule.homes else ""
                yield f"src/{name}:{line}: {match[0]} is {rule.what}.{home}"


def main() -> int:
    found = [violation for path in sorted(SOURCES.rglob("*")) if path.suffix in (".h", ".cpp")
             for violation in violations(str(path.relative_to(SOURCES)), path.read_text())]
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
