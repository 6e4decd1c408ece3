#include "unwind/arm64/windows_codes.h"

#include "base/bytes.h"
#include "unwind/arm64/instruction.h"

namespace clrscope::unwind::arm64 {
namespace {

constexpr uint8_t kFirstSaved = 19;

// What one instruction of a prologue has done.
struct Code {
    enum Kind : uint8_t { Step, NextPair, SetFrame, End, EndOfOwn, Invalid };

    Kind kind = Step;
    int64_t lowered = 0; // sp, before it saved anything
    int64_t offset = 0;  // from sp, of what it saved or of the new frame pointer
    uint32_t first = Instruction::kNone;
    uint32_t second = Instruction::kNone;
};

// The codes of two bytes that save registers.
Code read_saving(uint32_t word) {
    const uint32_t number = kFirstSaved + (word >> 6U) % 16;
    const int64_t offset = int64_t{word % 64} * 8;
    const int64_t short_offset = int64_t{word % 32} * 8;
    switch (word >> 9U) {
    case 0x64:
    case 0x65:
        return {Code::Step, 0, offset, number, number + 1};
    case 0x66:
    case 0x67:
        return {Code::Step, offset + 8, 0, number, number + 1};
    case 0x68:
    case 0x69:
        return {Code::Step, 0, offset, number};
    case 0x6A:
        return {Code::Step, short_offset + 8, 0, kFirstSaved + (word >> 5U) % 16};
    case 0x6B:
        return {Code::Step, 0, offset, kFirstSaved + 2 * ((word >> 6U) % 8), Instruction::kLink};
    case 0x6D: // the rest are of floating-point registers
        return {Code::Step, offset + 8};
    case 0x6F:
        return word >> 8U == 0xDE ? Code{Code::Step, short_offset + 8} : Code{Code::Invalid};
    default:
        return {};
    }
}

Code read_code(ByteReader& codes) {
    const uint32_t byte = codes.byte();
    const auto with_next = [&](uint32_t start) { return start << 8U | codes.byte(); };
    if (byte < 0x40) {
        return byte < 0x20
                   ? Code{Code::Step, int64_t{byte} * 16}
                   : Code{Code::Step, int64_t{byte % 32} * 8, 0, kFirstSaved, kFirstSaved + 1};
    }
    if (byte < 0xC0) {
        const int64_t offset = int64_t{byte % 64} * 8;
        return {Code::Step, byte < 0x80 ? 0 : offset + 8, byte < 0x80 ? offset : 0,
                Instruction::kFrame, Instruction::kLink};
    }
    if (byte < 0xE0) {
        return byte < 0xC8 ? Code{Code::Step, int64_t{with_next(byte % 8)} * 16}
                           : read_saving(with_next(byte));
    }
    switch (byte) {
    case 0xE0:
        return {Code::Step, int64_t{with_next(with_next(codes.byte()))} * 16};
    case 0xE1:
    case 0xE2:
        return {Code::SetFrame, 0, byte == 0xE1 ? 0 : int64_t{codes.byte()} * 8};
    case 0xE3: // nothing
    case 0xFC: // a signature on the return address
        return {};
    case 0xE6:
        return {Code::NextPair};
    case 0xE4:
        return {Code::End};
    case 0xE5:
        return {Code::EndOfOwn};
    default:
        return {Code::Invalid};
    }
}

// One code stands for one instruction. A later part of a large function has none of its own.
uint32_t prologue_length(ByteReader codes) {
    uint32_t count = 0;
    while (!codes.at_end() && read_code(codes).kind < Code::End) {
        ++count;
    }
    return count;
}

// The codes undo the prologue, last instruction first.
struct Undo : UndoneFrame {
    // Saved after the pair whose code comes next, and above it. The last can be fp and lr.
    uint32_t further_pairs = 0;

    // False if positions found so far count from sp. The JIT saves nothing that late.
    bool take(const Code& code) {
        if (code.kind == Code::SetFrame) {
            base = kFp;
            top = -code.offset;
            return !fp && !third;
        }
        if (code.kind == Code::NextPair) {
            ++further_pairs;
            return true;
        }
        const uint32_t pairs = std::exchange(further_pairs, 0);
        const int64_t place = top + code.offset + int64_t{pairs} * 16;
        fp = code.first + 2 * pairs == Instruction::kFrame ? place : fp;
        third = code.first == Instruction::kLink                ? place
                : code.second + 2 * pairs == Instruction::kLink ? place + 8
                                                                : third;
        top += code.lowered;
        return true;
    }
};

Bytes load_codes(Memory& memory, Address info, std::span<uint8_t> room) {
    const uint32_t header = memory.get<uint32_t>(info).value_or(0);
    uint32_t epilogues = (header >> 22U) % 32;
    uint32_t words = header >> 27U;
    Address at = info + sizeof header;
    if (header >> 22U == 0) {
        const uint32_t more = memory.get<uint32_t>(std::exchange(at, at + 4)).value_or(0);
        epilogues = more % 0x10000;
        words = (more >> 16U) % 0x100;
    }
    const bool has_list = (header >> 21U) % 2 == 0;
    room = room.first(std::min<size_t>(room.size(), size_t{words} * 4));
    return room.first(memory.read_some(at + (has_list ? Address{epilogues} * 4 : 0), room));
}

} // namespace

uint32_t function_length(Memory& memory, Address unwind_info) {
    return memory.get<uint32_t>(unwind_info).value_or(0) % (1U << 18U) * 4;
}

Rule rule_from_unwind_info(Memory& memory, Address unwind_info, uint32_t offset) {
    std::array<uint8_t, 256> room{};
    ByteReader codes(load_codes(memory, unwind_info, room));
    const uint32_t length = prologue_length(codes);
    uint32_t to_come = length - std::min(length, offset / 4);
    Undo undo;
    for (Code code; (code = read_code(codes)).kind != Code::End;) {
        if (code.kind == Code::Invalid || !codes.ok()) {
            return {};
        }
        if (to_come != 0) {
            --to_come;
        } else if (!undo.take(code)) {
            return {};
        }
    }
    return undo.rule(undo.top);
}

} // namespace clrscope::unwind::arm64
