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


# The documented names, which no release changes. Any other of the class library counts as private.
PUBLIC_NAMES = r"""(?x:
    (System|Microsoft|Interop|Internal)\.
  | System\.(Boolean|S?Byte|Char|U?Int(16|32|64|Ptr)|Single|Double|Decimal|Void|String|Object|Enum|ValueType|Guid
             |Nullable`1|DateTime|TimeSpan|RuntimeTypeHandle|\w*Exception|Environment\.FailFast|Collections\.)(\[\])?
  | System\.Threading\.(Lock\.|Monitor\.Enter|Tasks\.(Value)?Task\ )?
  | System\.(Runtime\.CompilerServices|Diagnostics\.Tracing)\.
  | Microsoft\.(AspNetCore|Extensions|CSharp|Win32|VisualBasic|Net\.Http|JSInterop)\.
  | Microsoft\.Win32\.SafeHandles\.SafeWaitHandle
  # Settings, event sources, counters and files.
  | System\.(GC\.\w*|Runtime(/[\w-]+)?|Diagnostics\.Metrics|Threading\.Tasks\.TplEventSource|Private\.CoreLib\.dll)
  | System\.Net\.(Http|NameResolution|Sockets|Security) | Microsoft\.Data\.SqlClient\.EventSource
  | Microsoft\.(NETCore\.App|AspNetCore\.Hosting(\.HttpRequestIn)?)
)"""
MAJOR = r"(\bmajor\b|\bstrtou?l\([^;()]*runtime[^;]*?10\))"
COMPARES = r"\s*([<>]=?|[=!]=)\s*"

RULES = [
    Rule("a comparison of the runtime's version",
         rf"{MAJOR}{COMPARES}(?!abi::kHeapVersion)\w|(?<!-){COMPARES}[\w.>()-]*[.>]major\b|\bk(First|Last)Runtime\w*",
         ("clr/",)),
    # The exceptions are suffixes of a column and of a table, and a field of the Model Context Protocol.
    Rule("a private field of the class library",
         r'"(?!_(change|local|meta)")(_[A-Za-z]{2,}|[mst]_[A-Za-z]+|<\w*>\w+__\w*)(\.[^"\n]*)?"', ("clr/",)),
    Rule("a private type or method of the class library",
         rf'"(?!{PUBLIC_NAMES}")(System|Microsoft|Interop|Internal)\.[^"\n]*"', ("clr/",)),
    *(Rule("the name of a managed field",
           r'(\[|[.>](has|number|pointer|if_present|static_field|items|value<\w+>)\()"\w[^"\n]*"',
           ("clr/",), within=folder)
      for folder in ("agent/", "runtime/", "inspect/")),
    Rule("a call into the runtime or its DAC by a slot number", r"\b(Owned)?ComPointer\b",
         ("runtime/dac/", "clr/", "agent/")),
    Rule("a path of /proc or /sys", r'"/(proc|sys)[/"]', ("os/linux/", *IN_TARGET)),
    Rule("a call that only Linux has",
         r"(?<![\w.>:])(ptrace|syscall|prctl|ppoll|accept4|eventfd|signalfd|memfd_create|mremap|madvise|fstatv?fs"
         r"|sched_getaffinity|getrandom|malloc_trim|mallopt|process_vm_readv|fallocate)\(|\bO_(PATH|TMPFILE)\b"
         r"|#include <linux/", ("os/linux/", "os/windows/include/", *IN_TARGET)),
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
