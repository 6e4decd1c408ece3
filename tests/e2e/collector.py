"""Runs programs on clrscope's own collector."""
import json
import re
import resource
import subprocess

from harness import COLLECTED, clrscope, dotnet


def without_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def gc_run(mode, runtime, *arguments, options=(), **more):
    return clrscope("gc-run", "--mode", mode, *options, "--", dotnet(runtime), COLLECTED, *arguments,
                    preexec_fn=without_cores, **more)


def result_of(mode, runtime, *arguments, **more):
    return json.loads(gc_run(mode, runtime, *arguments, **more).stdout)


def on_stock(runtime, *arguments, **more):
    return subprocess.run([dotnet(runtime), COLLECTED, *map(str, arguments)], capture_output=True, text=True,
                          check=True, timeout=120, **more).stdout


def collections_of(messages):
    return int(re.search(r"mode: ([\d,]+) collection", messages)[1].replace(",", ""))


def unwrapped(text):
    return " ".join(text.split())
