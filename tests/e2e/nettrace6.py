"""Writes .nettrace files of format version 6, which no runtime does itself. The tests have TraceEvent read them too."""
import io
import itertools
import struct

TRACE, EVENTS, METADATA, SEQUENCE_POINT, STACKS, THREADS = range(1, 7)


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def text(words):
    return varint(len(words.encode())) + words.encode()


def sized(content):
    return struct.pack("<H", len(content)) + content


def block(kind, content):
    return struct.pack("<I", kind << 24 | len(content)) + content


def file_of(clock, facts, blocks):
    pairs = b"".join(text(key) + text(str(value)) for key, value in facts.items())
    return (b"Nettrace" + struct.pack("<3I", 0, 6, 0) + block(TRACE, clock + struct.pack("<I", len(facts)) + pairs)
            + b"".join(blocks) + bytes(4))


def kind_block(key, provider, number, name, fields=(), version=0):
    """A field is a name and the code of a plain type."""
    described = struct.pack("<H", len(fields)) + b"".join(sized(text(own) + bytes([code])) for own, code in fields)
    row = varint(key) + text(provider) + varint(number) + text(name) + described + sized(bytes([9, version]))
    return block(METADATA, bytes(2) + sized(row))


def thread_block(key, pid, tid):
    return block(THREADS, sized(varint(key) + b"\x02" + varint(pid) + b"\x03" + varint(tid)))


def event_block(rows, is_compressed):
    """A row is the kind, the sequence number, the thread, the writing thread, the stack, the time and the payload."""
    content = [struct.pack("<HHQQ", 20, is_compressed, min(row[5] for row in rows), max(row[5] for row in rows))]
    before = (0, 0)
    for kind, sequence, thread, writer, stack, time, payload in rows:
        if is_compressed:
            numbers = (kind, (sequence - before[0] - 1) % 2**32, writer, 0, thread, stack, (time - before[1]) % 2**64,
                       len(payload))
            content += [b"\x8f", *map(varint, numbers), payload]
        else:
            content += [struct.pack("<3IQQIIQII", 48 + len(payload), kind, sequence, thread, writer, 0, stack, time, 0,
                                    len(payload)), payload]
        before = (sequence, time)
    return block(EVENTS, b"".join(content))


def of_universal_events(events, stack):
    """Events a millisecond apart: each is its process, its provider's last word, id, name and fields."""
    blocks = [*(thread_block(pid, pid, pid) for pid in sorted({event[0] for event in events})),
              block(STACKS, struct.pack(f"<3I{len(stack)}Q", 1, 1, 8 * len(stack), *stack))]
    keys, rows = {}, []
    for at, (pid, provider, number, name, fields) in enumerate(events, 1):
        if name not in keys:
            keys[name] = at
            types = [(field, 23 if isinstance(value, str) else 21) for field, value in fields.items()]
            blocks.append(kind_block(at, f"Universal.{provider}", number, name, types))
        payload = b"".join(sized(value.encode()) if isinstance(value, str) else varint(value)
                           for value in fields.values())
        rows.append((keys[name], at, pid, events[0][0], 1, at * 10**6, payload))
    clock = struct.pack("<8HQQI", 2025, 1, 3, 1, 0, 0, 0, 0, 0, 10**9, 8)
    return file_of(clock, {"ExpectedCPUSamplingRate": 10**6}, [*blocks, event_block(rows, True)])


class Source(io.BytesIO):
    def take(self, layout):
        return struct.unpack(layout, self.read(struct.calcsize(layout)))

    def varint(self):
        (byte,) = self.read(1)
        return byte if byte < 128 else byte - 128 + 128 * self.varint()

    def wide(self):
        return b"".join(iter(lambda: self.read(2), b"\0\0")).decode("utf-16-le")


def older_blocks(data):
    """The name, the content and the end of each block in a file of version 4 or 5."""
    source = Source(data)
    source.seek(102)
    while source.read(1) == b"\x05":
        name = source.read(source.take("<2x8xI")[0])
        (size,) = source.take("<xI")
        source.read(-source.tell() % 4)
        yield name, source.read(size + 1)[:-1], source.tell()


def older_rows(content):
    source = Source(content)
    source.seek(source.take("<H")[0])
    kind = sequence = thread = writer = stack = time = size = 0
    while source.tell() < len(content):
        (flags,) = source.read(1)
        kind = source.varint() if flags & 1 else kind
        if flags & 2:
            sequence, writer, _ = sequence + source.varint(), source.varint(), source.varint()
        sequence = (sequence + (kind != 0)) % 2**32
        thread = source.varint() if flags & 4 else thread
        stack = source.varint() if flags & 8 else stack
        time = (time + source.varint()) % 2**64
        source.read(16 * (flags & 48).bit_count())
        size = source.varint() if flags & 128 else size
        yield kind, sequence, thread, writer, stack, time, source.read(size)


def converted(data):
    """The events of a runtime's trace, in blocks of both encodings by turns."""
    pid, processors, rate = struct.unpack_from("<3I", data, 89)
    blocks, threads, turns = [], set(), itertools.cycle([False, True])
    for name, content, _ in older_blocks(data):
        if name == b"StackBlock":
            blocks.append(block(STACKS, content))
        elif name == b"SPBlock":
            blocks.append(block(SEQUENCE_POINT, content[:8] + bytes(8)))
        elif name == b"MetadataBlock":
            for row in older_rows(content):
                own = Source(row[-1])
                blocks.append(kind_block(*own.take("<I"), own.wide(), *own.take("<I"), own.wide(),
                                         version=own.take("<8xI")[0]))
        else:
            rows = list(older_rows(content))
            for thread in {key for row in rows for key in row[2:4]} - threads:
                threads.add(thread)
                blocks.append(thread_block(thread, pid, thread))
            blocks.append(event_block(rows, next(turns)))
    return file_of(data[53:89], {"ProcessId": pid, "HardwareThreadCount": processors, "ExpectedCPUSamplingRate": rate},
                   blocks)
