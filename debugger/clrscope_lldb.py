"""clrscope's commands inside LLDB. Load it with `command script import PATH/clrscope_lldb.py`."""
import os
import shlex
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import lldb

COMMANDS = ("analyze", "threads", "frames", "stack-objects", "locks", "async", "requests", "async-locals",
            "exceptions", "threadpool", "il", "disassemble", "memory", "modules")
# In the order of the kernel's user_regs_struct.
REGISTERS = ([*(f"x{number}" for number in range(29)), "fp", "lr", "sp", "pc", "cpsr"]
             if os.uname().machine == "aarch64" else
             "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs rflags rsp ss fs_base "
             "gs_base ds es fs gs".split())
HELP = f"""Diagnoses the .NET process or core that is being debugged.

    clrscope {"|".join(COMMANDS)} [ARGUMENTS]
    clrscope heap COMMAND [ARGUMENTS]      on a core
    clrscope use CORE                      before LLDB 19, which does not tell its core

They take what the commands of `clrscope dump` and `clrscope heap` take, without the TARGET.
`frames` and `stack-objects` start from the selected thread, and `il` and `disassemble` from the selected frame."""


class Refusal(Exception):
    """Its text names the cause and the next step."""


def find_executable() -> str:
    """Beside this file in a build, or in the `bin` of the installation that has it."""
    here = Path(__file__).resolve()
    # In the tarball that name is the loader's.
    beside = [] if here.with_name("clrscope.bin").exists() else [here.with_name("clrscope")]
    for path in (*beside, *(folder / "bin/clrscope" for folder in here.parents[:4])):
        if path.is_file() and os.access(path, os.X_OK):
            return str(path)
    if found := shutil.which("clrscope"):
        return found
    raise Refusal("clrscope is not found. Put it on PATH.")


def signal_of(thread: Any) -> tuple[int, int, int]:
    """Its number, its code and its address."""
    if thread.GetStopReason() != lldb.eStopReasonSignal:
        return 0, 0, 0
    info = thread.GetSiginfo().GetData()
    raw = info.ReadRawData(lldb.SBError(), 0, 24) if info.GetByteSize() >= 24 else None
    code, address = struct.unpack("<8xI4xQ", raw) if raw else (0, 0)
    return thread.GetStopReasonDataAtIndex(0), code, address


def state_of(process: Any) -> str:
    lines = []
    for thread in process:
        frame = thread.GetFrameAtIndex(0)
        registers = [frame.FindRegister(name).GetValueAsUnsigned() for name in REGISTERS]
        lines.append(" ".join(map(str, [thread.GetThreadID(), *registers, *signal_of(thread)])) + "\n")
    return "".join(lines)


def selected(command: str, context: Any) -> list[str]:
    """What a command without arguments is about."""
    if command in ("frames", "stack-objects"):
        return [str(context.GetThread().GetThreadID())]
    if command in ("il", "disassemble"):
        frame = context.GetFrame()
        # A caller's address is that after its call, which may be past its end.
        return [hex(frame.GetPC() - (frame.GetFrameID() > 0))]
    return []


class Command:
    def __init__(self, *_: object) -> None:
        self.core = ""

    def get_short_help(self) -> str:
        return HELP.splitlines()[0]

    def get_long_help(self) -> str:
        return HELP.split("\n", 2)[2]

    def __call__(self, debugger: Any, line: str, context: Any, result: Any) -> None:
        try:
            words = shlex.split(line)
            if len(words) == 2 and words[0] == "use":
                self.core = words[1]
            elif words and (words[0] in COMMANDS or (words[0] == "heap" and len(words) > 1)):
                self.run(words, context, result)
            else:
                raise Refusal(HELP)
        except (Refusal, ValueError, OSError) as error:
            result.SetError(str(error))

    def core_of(self, process: Any) -> str:
        if process.GetPluginName() != "elf-core":
            return ""
        if core := self.core or (process.GetCoreFile().fullpath if hasattr(process, "GetCoreFile") else ""):
            return os.path.abspath(core)
        raise Refusal("this LLDB does not tell its core. Name it with `clrscope use CORE`.")

    def run(self, words: list[str], context: Any, result: Any) -> None:
        process = context.GetProcess()
        if not process.IsValid() or not process.is_stopped:
            raise Refusal("no process is stopped. Attach to one, or open a core.")
        core = self.core_of(process)
        if words[0] == "heap" and not core:
            raise Refusal("the heap commands need a core. Detach, and run them from a shell.")
        name, rest = (words[:2], words[2:]) if words[0] == "heap" else (["dump", words[0]], words[1:])
        if not rest or rest[0].startswith("-"):
            rest = selected(words[0], context) + rest
        with tempfile.NamedTemporaryFile("w") as state:
            target = [core]
            if not core:
                print(state_of(process), file=state, flush=True)
                target = [str(process.GetProcessID()), "--debugger-state", state.name]
            done = subprocess.run([find_executable(), *name, *target, *rest], stdin=subprocess.DEVNULL,
                                  capture_output=True, encoding="utf-8", errors="replace")
        if done.stdout:
            result.AppendMessage(done.stdout.rstrip())
        if done.returncode != 0:
            result.SetError(done.stderr.rstrip() or f"clrscope ended with status {done.returncode}.")
        elif done.stderr:
            result.AppendWarning(done.stderr.rstrip())


def __lldb_init_module(debugger: Any, _: object) -> None:
    debugger.HandleCommand(f"command script add --overwrite --class {__name__}.Command clrscope")
