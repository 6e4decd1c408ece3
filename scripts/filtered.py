"""Starts a command under a seccomp filter that refuses what a container's usually does."""
import ctypes
import errno
import os
import struct
import sys

COMMAND = [sys.executable, __file__]
# ptrace, process_vm_readv, process_vm_writev and perf_event_open on x86-64
REFUSED = (101, 310, 311, 298)
LOAD_NUMBER, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL, ALLOW = 0x50000 | errno.EPERM, 0x7FFF0000
NO_NEW_PRIVILEGES, SET_SECCOMP = 38, 22


def main() -> None:
    steps = [(LOAD_NUMBER, 0, 0, 0)]
    for call in REFUSED:
        steps += [(JUMP_IF_EQUAL, 0, 1, call), (RETURN, 0, 0, FAIL)]
    steps.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc = ctypes.CDLL(None)
    assert libc.prctl(NO_NEW_PRIVILEGES, 1, 0, 0, 0) == 0
    assert libc.prctl(SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
    os.execvp(sys.argv[1], sys.argv[1:])


if __name__ == "__main__":
    main()
