"""Reads and writes the container of .etl files, for the tests and the benchmarks. An event is its bytes.

TraceEvent asks Windows to open that container. It opens BPerf's on any system, so `as_btl` lets it read the same
events.
"""
import struct
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

HEAD = 72
KERNEL_HEADERS = {1: 32, 2: 32, 3: 24, 4: 24, 16: 16, 17: 16}
NARROW = {1, 3, 10, 16, 18}
GROUPS = {0: "68fdd900-4a3e-11d1-84f4-0000f80464e3", 1: "3d6fa8d4-fe05-11d0-9dda-00c04fd7ba7c",
          2: "3d6fa8d3-fe05-11d0-9dda-00c04fd7ba7c", 3: "3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c",
          4: "90cbdc39-4a3e-11d1-84f4-0000f80464e3", 5: "3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c",
          6: "9a280ac0-c8e0-11d1-84e2-00c04fb998a2", 8: "bf3a50c5-a9c9-4988-a005-2df0b7c80f80",
          11: "01853a65-418f-4f36-aefc-dc0f1d2fd235", 15: "ce1dbfb4-137e-4da6-87b0-3f59aa102cbc",
          20: "2cb15d1d-5fc1-11d2-abe1-00a0c911f518", 24: "def2fe46-7bd6-4b80-bd94-f57fe20d0ce3"}


def number(data: bytes, at: int, size: int) -> int:
    return int.from_bytes(data[at:at + size], "little")


def padded(data: bytes, step: int) -> bytes:
    return data + bytes(-len(data) % step)


def unpacked(data: bytes) -> bytes:
    """From the plain LZ77 of MS-XCA."""
    out = bytearray()
    at = half = step = flags = 0
    while at < len(data):
        if step % 32 == 0:
            flags, at = number(data, at, 4), at + 4
        is_match, step = flags >> 31 - step % 32 & 1, step + 1
        if not is_match or at >= len(data):
            out += data[at:at + 1]
            at += 1
            continue
        distance, length = divmod(number(data, at, 2) + 8, 8)
        at += 2
        if length == 7:
            length += data[half] >> 4 if half else data[at] & 15
            half, at = (0, at) if half else (at, at + 1)
        if length == 22:
            length, at = length + data[at], at + 1
        if length == 277:
            length, at = number(data, at, 2), at + 2
        out += (out[-distance:][:length + 3] * (length // distance + 3))[:length + 3]
    return bytes(out)


def events_in(data: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        size, used, flags = number(data, start, 4), number(data, start + 48, 4), number(data, start + 52, 2)
        stored = data[start + HEAD:start + size]
        buffer, at = (unpacked(stored) if flags & 0x40 else stored)[:used - HEAD], 0
        while at < len(buffer):
            length = number(buffer, at + 4 * (buffer[at + 2] in KERNEL_HEADERS), 2)
            yield buffer[at:at + length]
            at += length + -length % 8
        start += size


def events_of_archive(path: Path) -> list[bytes]:
    """Of all its files, in the order of time."""
    with zipfile.ZipFile(path) as archive:
        return sorted((event for name in archive.namelist() if name.endswith(".etl")
                       for event in events_in(archive.read(name))), key=ticks_of)


def place_of_ticks(event: bytes) -> int:
    return 8 if event[2] in (16, 17) else 16


def ticks_of(event: bytes) -> int:
    return number(event, place_of_ticks(event), 8)


def later(event: bytes, ticks: int) -> bytes:
    refers_to_another = event[2] in KERNEL_HEADERS and event[7] == 24 and event[6] in (32, 37, 38)
    changed = bytearray(event)
    for at in [place_of_ticks(event), *([KERNEL_HEADERS[event[2]]] if refers_to_another else [])]:
        struct.pack_into("<Q", changed, at, number(event, at, 8) + ticks)
    return bytes(changed)


def in_pieces(parts: Iterable[bytes], most: int) -> Iterator[bytes]:
    piece = bytearray()
    for part in parts:
        if piece and len(piece) + len(part) > most:
            yield bytes(piece)
            piece.clear()
        piece += part
    yield bytes(piece)


def buffers_of(events: Iterable[bytes], most: int = 65536) -> list[bytes]:
    return [struct.pack("<II40xI20x", *[HEAD + len(piece)] * 3) + piece
            for piece in in_pieces((padded(event, 8) for event in events), most - HEAD)]


def as_event_record(event: bytes) -> bytes:
    kind, items = event[2], []
    flags = 0x20 if kind in NARROW else 0x40
    if kind in (18, 19):
        header, at, has_more = bytearray(event[:80]), 80, event[4] & 1
        header[4] |= flags
        while has_more:
            size, item, has_more, used = struct.unpack_from("<4H", event, at)
            items.append((item, event[at + 8:at + 8 + used]))
            at += size
    else:
        if kind in KERNEL_HEADERS:
            at, version, opcode = KERNEL_HEADERS[kind], event[0], event[6]
            provider = uuid.UUID(GROUPS[20 if event[6:8] == b"\x0a\x03" else event[7]]).bytes_le
        else:
            at, version, opcode, provider = 48, event[6], event[4], event[24:40]
        ids = b"\xff" * 8 if kind in (16, 17) else event[8:16]
        header = bytearray(struct.pack("<4xH2x8sQ16s2xB2xB34x", flags | 0x100, ids, ticks_of(event), provider, version,
                                       opcode))
    payload = event[at:]
    if header[24:40] == uuid.UUID(GROUPS[0]).bytes_le and header[45] == 0:
        payload = payload[:56] + payload[64:]  # BPerf has the times of its header 8 bytes earlier
    return padded(b"".join([header, struct.pack("<4xHH24x", len(items), len(payload)), padded(payload, 8),
                            *(struct.pack("<2xH2xH8x", item, len(data)) for item, data in items),
                            *(padded(data, 8) for _, data in items)]), 16)


def as_btl(events: Iterable[bytes]) -> bytes:
    """Not compressed. They must be in the order of time."""
    return b"".join(struct.pack("<II", len(piece), len(piece)) + piece
                    for piece in in_pieces(map(as_event_record, events), 1 << 17))
