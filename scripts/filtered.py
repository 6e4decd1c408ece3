"""Starts a command under a seccomp filter: filtered.py ERROR CALL,... COMMAND..."""
import ctypes
import errno
import os
import struct
import sys

LOAD_NUMBER, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL, ALLOW = 0x50000, 0x7FFF0000
NO_NEW_PRIVILEGES, SET_SECCOMP = 38, 22


def refusing(*calls: int, error: int = errno.EPERM) -> list[str]:
    """A prefix under which those system calls fail."""
    return [sys.executable, __file__, str(error), ",".join(map(str, calls))]


# As in a container: ptrace, process_vm_readv, process_vm_writev and perf_event_open on x86-64.
FILTERED = refusing(101, 310, 311, 298)


def main() -> None:
    steps = [(LOAD_NUMBER, 0, 0, 0)]
    for call in sys.argv[2].split(","):
        steps += [(JUMP_IF_EQUAL, 0, 1, int(call)), (RETURN, 0, 0, FAIL | int(sys.argv[1]))]
    steps.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc = ctypes.CDLL(None)
    assert libc.prctl(NO_NEW_PRIVILEGES, 1, 0, 0, 0) == 0
    assert libc.prctl(SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
    os.execvp(sys.argv[3], sys.argv[3:])


if __name__ == "__main__":
    main()
