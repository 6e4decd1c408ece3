"""A small minidump whose contents are known by construction."""
import struct

LIBRARY, STACK = 0x180000000, 0x7000
BAD_ACCESS, BREAKPOINT, MANAGED = 0xC0000005, 0x80000003, 0xE0434352


def library():
    """Its function at 0x500 pushes rbx and takes 32 bytes, and calls the one at 0x600, which has no frame."""
    image = bytearray(0x1000)
    image[:2] = b"MZ"
    struct.pack_into("<I", image, 0x3C, 0x80)
    struct.pack_into("<4sH18xH", image, 0x80, b"PE", 0x8664, 0x20B)
    struct.pack_into("<I", image, 0x98 + 56, len(image))
    struct.pack_into("<2I", image, 0x98 + 112 + 3 * 8, 0x300, 12)
    struct.pack_into("<3I", image, 0x300, 0x500, 0x520, 0x400)
    image[0x400:0x408] = bytes([1, 5, 2, 0, 5, 0x32, 1, 0x30])
    image[0x500:0x50A] = bytes.fromhex("53 4883ec20 e8f6000000")
    image[0x600:0x602] = bytes.fromhex("8b01")
    return bytes(image)


def minidump(code=BAD_ACCESS, processor=9, platform=2, runtime="coreclr.dll"):
    data = bytearray(32 + 12 * 7)

    def put(part):
        data.extend(part)
        return struct.pack("<2I", len(part), len(data) - len(part))

    def text(name):
        return put(struct.pack("<I", len(name.encode("utf-16-le"))) + name.encode("utf-16-le"))[4:]

    def context(instruction):
        registers = bytearray(0x4D0)
        struct.pack_into("<Q", registers, 0x98, STACK)
        struct.pack_into("<Q", registers, 0xF8, instruction)
        return put(registers)

    def module(base, path):
        version = struct.pack("<2I4H36x", 0xFEEF04BD, 0, 0, 10, 1234, 1526)
        return struct.pack("<Q3I", base, 0x1000, 0, 7) + text(path) + version + put(
            b"RSDS" + bytes(range(16)) + b"\1\0\0\0own.pdb\0") + bytes(24)

    stack = struct.pack("<Q32x2Q", LIBRARY + 0x50A, 5, 0)
    streams = {
        7: struct.pack("<H18xI32x", processor, platform),
        15: struct.pack("<6I", 24, 1, 4242, 0, 0, 0),
        4: struct.pack("<I", 2) + module(0x400000, "C:\\Läden\\Shop.exe") + module(LIBRARY, f"C:\\dotnet\\{runtime}"),
        3: struct.pack("<I", 2) + b"".join(struct.pack("<I36x", number) + context(place)
                                           for number, place in [(8, LIBRARY + 0x600), (12, 0x5000)]),
        24: struct.pack("<2I", 1, 12) + text("Teller\x1b") + bytes(4),
        6: struct.pack("<I4xI20xI4x2Q104x", 12, code, 2, 0, 0xBEEF0000) + context(LIBRARY + 0x600)}
    directory = [struct.pack("<I", kind) + put(part) for kind, part in streams.items()]
    memory = struct.pack("<6Q", 2, len(data) + 48, STACK, len(stack), LIBRARY, 0x1000)
    directory.append(struct.pack("<I", 9) + put(memory))
    data[:32 + 12 * 7] = struct.pack("<4s5IQ", b"MDMP", 0xA793, 7, 32, 0, 1_700_000_000, 2) + b"".join(directory)
    return bytes(data) + stack + library()
