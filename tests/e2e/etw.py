"""Writes ETW traces whose contents are known, after Microsoft's documentation of the events."""
import struct
import uuid

from etl_files import buffers_of, padded

RUNTIME = "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4"
IMAGE_ID = "b3e675d7-2554-4f18-830b-2762732560de"
NTDLL, CORECLR, LIBRARY, JITTED = 0x7000_0000, 0x7100_0000, 0x7200_0000, 0x1000_0000
START = 5_000_000_000


def wide(*texts):
    return "".join(f"{text}\0" for text in texts).encode("utf-16le")


class Trace:
    """Times are in milliseconds. The clock has 10 ticks to a microsecond."""

    def __init__(self, bits=64, lost=0):
        self.is_wide, self.lost, self.events = bits == 64, lost, []
        self.kernel_base = 0xFFFF_F800_0000_0000 if self.is_wide else 0x8000_0000

    def pointers(self, *values):
        return struct.pack(f"<{len(values)}{'Q' if self.is_wide else 'I'}", *values)

    @staticmethod
    def ticks(time):
        return START + round(time * 10_000)

    def kernel(self, time, group, opcode, payload, version=2):
        self.events.append(struct.pack("<HBBHBBQ", version, 16 + self.is_wide, 0xC0, 16 + len(payload), opcode, group,
                                       self.ticks(time)) + payload)

    def classic(self, time, provider, opcode, payload):
        self.events.append(struct.pack("<HBBBBH8xQ16s8x", 48 + len(payload), 20 if self.is_wide else 10, 0xC0, opcode,
                                       0, 2, self.ticks(time), uuid.UUID(provider).bytes_le) + payload)

    def modern(self, time, pid, tid, provider, id_, payload, items=(), opcode=0, version=0):
        extra = b"".join(padded(struct.pack("<4H", 8 + len(padded(data, 8)), kind, index + 1 < len(items), len(data))
                                + data, 8) for index, (kind, data) in enumerate(items))
        self.events.append(struct.pack("<HBBH2xIIQ16sHB2xB34x", 80 + len(extra) + len(payload), 18 + self.is_wide, 0xC0,
                                       bool(items), tid, pid, self.ticks(time), uuid.UUID(provider).bytes_le, id_,
                                       version, opcode) + extra + payload)

    def process(self, time, pid, name, line, *tids):
        opcode = 1 if time else 3
        self.kernel(time, 3, opcode, self.pointers(0) + struct.pack("<I12x", pid) + self.pointers(0) + bytes(8)
                    + f"{name}\0".encode() + wide(line, "", ""), version=4)
        for tid in tids:
            self.kernel(time, 5, opcode, struct.pack("<II", pid, tid) + self.pointers(*[0] * 7) + bytes(8), version=3)
        for start, file in [(NTDLL, "ntdll.dll"), (CORECLR, "coreclr.dll")]:
            self.image(time, pid, start, file)

    def image(self, time, pid, start, name, opcode=10, pdb=None):
        """`pdb` is its GUID, its age and its name."""
        self.kernel(time, 20, opcode, self.pointers(start, 0x10000) + struct.pack("<I12x", pid) + self.pointers(0)
                    + bytes(16) + wide(rf"\Device\HarddiskVolume2\Apps\{name}"))
        if pdb:
            self.classic(time, IMAGE_ID, 36, self.pointers(start) + struct.pack("<I16sI", pid, pdb[0].bytes_le, pdb[1])
                         + f"{pdb[2]}\0".encode())

    def method(self, time, pid, start, name, id_=143):
        self.modern(time, pid, 1, RUNTIME, id_, struct.pack("<QQQIII", start, 1, start, 0x100, 0x06000001, 8)
                    + wide(*name.rsplit(".", 1), "void  ()") + bytes(2), version=1)

    def stack(self, time, pid, tid, *addresses, logged=None):
        self.kernel(logged or time, 24, 32, struct.pack("<QII", self.ticks(time), pid, tid) + self.pointers(*addresses))

    def sample(self, time, pid, tid, *addresses):
        """Innermost first."""
        self.kernel(time, 15, 46, self.pointers(addresses[0]) + struct.pack("<IHH", tid, 1, 0))
        if addresses[1:]:
            self.stack(time, pid, tid, *addresses)

    def switch(self, time, coming, going, state=5):
        self.kernel(time, 5, 36, struct.pack("<II6xB9x", coming, going, state))

    def data(self, most=65536, order=list):
        """`order` arranges the buffers, as the processors would."""
        buffers = order(buffers_of(self.events, most))
        payload = (struct.pack("<4IQ8I", 65536, 10, 19043, 2, 1 << 57, 156250, 0, 1, len(buffers) + 1, 1,
                               8 if self.is_wide else 4, self.lost, 2000) + self.pointers(0, 0) + bytes(176)
                   + struct.pack("<3Q2I", 132_000_000_000_000_000, 10**7, 132_500_000_000_000_000, 1, 0) + wide("", ""))
        header = struct.pack("<HBBH10xQ8x", 2, 1 + self.is_wide, 0xC0, 32 + len(payload), START) + payload
        return b"".join(buffers_of([header]) + buffers)

    def save(self, path, **options):
        path.write_bytes(self.data(**options))
        return path


def shop(bits=64):
    """One process in which Work runs for 30 ms and waits for 50, and is ready to run for 5 more."""
    trace = Trace(bits)
    trace.kernel(0, 15, 73, struct.pack("<3I", 0, 20_000, 10_000), version=3)
    trace.image(0, 0, trace.kernel_base, "ntoskrnl.exe", opcode=3)
    trace.process(0, 100, "Shop.exe", r"C:\Program Files\Shop.exe --fast", 101)
    trace.method(0.5, 100, JITTED, "Shop.Cart.Work")
    trace.method(0.5, 100, JITTED + 0x100, "Shop.Cart.Wait")
    trace.switch(0, 101, 0)
    for index in range(15):
        trace.sample(2 + 2 * index, 100, 101, JITTED + 8, NTDLL + 1)
        trace.sample(2 + 2 * index, 0, 0, trace.kernel_base)
    trace.switch(30.5, 0, 101)
    trace.kernel(80.5, 5, 50, struct.pack("<I4x", 101))
    trace.switch(85.5, 101, 0)
    trace.stack(85.5, 100, 101, trace.kernel_base + 1)
    trace.stack(85.5, 100, 101, NTDLL + 2, JITTED + 0x108, JITTED + 9, NTDLL + 1, logged=85.7)
    return trace
