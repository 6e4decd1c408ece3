#include "unwind/x64/machine_code.h"

#include "base/bytes.h"

namespace clrscope::unwind::x64 {
namespace {

constexpr uint8_t kRexW = 0x48;
constexpr uint8_t kRexB = 0x41;
constexpr uint8_t kPopFirst = 0x58;
constexpr uint8_t kPopRbx = 0x5B;
constexpr uint8_t kPopRbp = 0x5D;
constexpr uint8_t kReturn = 0xC3;
constexpr uint8_t kCallDirect = 0xE8;
constexpr uint8_t kJumpDirect = 0xE9;
constexpr uint8_t kJumpShort = 0xEB;
constexpr uint8_t kIndirectGroup = 0xFF;
constexpr uint8_t kJumpThroughRip = 0x25;
// The ModRM bytes that turn opcodes 81 and 83 into an addition to and a subtraction from rsp.
constexpr uint8_t kAddRsp = 0xC4;
constexpr uint8_t kSubRsp = 0xEC;

unsigned extension_of(uint8_t modrm) {
    return (modrm >> 3U) & 7U;
}

// The length of an instruction FF, ModRM and what follows.
size_t indirect_length(uint8_t modrm, uint8_t sib) {
    const unsigned mode = modrm >> 6U;
    const unsigned base = modrm & 7U;
    if (mode == 3) {
        return 2;
    }
    const size_t length = base == 4 ? 3 : 2;
    const bool absolute = mode == 0 && (base == 5 || (base == 4 && (sib & 7U) == 5));
    return length + (mode == 2 || absolute ? 4 : mode);
}

// The amount, if `code` starts with `add rsp, N` or `sub rsp, N`; it is then consumed.
std::optional<int32_t> take_rsp_change(ByteReader& code, uint8_t modrm) {
    ByteReader ahead = code;
    const uint8_t prefix = ahead.byte();
    const uint8_t opcode = ahead.byte();
    if (prefix != kRexW || (opcode != 0x81 && opcode != 0x83) || ahead.byte() != modrm) {
        return std::nullopt;
    }
    const int32_t amount = opcode == 0x81 ? ahead.fixed<int32_t>() : int32_t{ahead.fixed<int8_t>()};
    if (!ahead.ok() || amount < 0 || amount > (1 << 26)) {
        return std::nullopt;
    }
    code = ahead;
    return amount;
}

bool leaves_function(ByteReader code, bool after_pop, Address pc, Address begin, Address end) {
    const uint8_t rex = (code.peek() & 0xF0U) == 0x40 ? code.byte() : 0;
    const uint8_t opcode = code.byte();
    if (opcode == kJumpDirect || opcode == kJumpShort) {
        const int64_t distance =
            opcode == kJumpDirect ? code.fixed<int32_t>() : int32_t{code.fixed<int8_t>()};
        const Address target = pc + code.position() + static_cast<uint64_t>(distance);
        return code.ok() && (after_pop || target < begin || target >= end);
    }
    if (opcode == kIndirectGroup && extension_of(code.peek()) == 4) {
        // The JIT sets REX.W on an indirect tail call, which tells it from a switch.
        return after_pop || (rex & kRexW) == kRexW || code.peek() == kJumpThroughRip;
    }
    return opcode == kReturn;
}

} // namespace

std::optional<CallSite> call_before(Memory& memory, Address return_address) {
    constexpr size_t kLongest = 7;
    std::array<uint8_t, kLongest + 1> code{};
    if (!memory.read(return_address - kLongest, code.data(), kLongest)) {
        return std::nullopt;
    }
    if (code[kLongest - 5] == kCallDirect) {
        const int64_t distance = ByteReader(Bytes(code).subspan(kLongest - 4)).fixed<int32_t>();
        return CallSite{return_address + static_cast<uint64_t>(distance)};
    }
    for (size_t at = 0; at + 2 <= kLongest; ++at) {
        if (code[at] == kIndirectGroup && extension_of(code[at + 1]) == 2 &&
            at + indirect_length(code[at + 1], code[at + 2]) == kLongest) {
            return CallSite{};
        }
    }
    return std::nullopt;
}

std::optional<Rule> epilogue_rule(Bytes code, Address pc, Address begin, Address end) {
    ByteReader reader(code);
    UndoneFrame frame;
    bool popped = false;
    while (true) {
        if (const auto amount = take_rsp_change(reader, kAddRsp)) {
            frame.top += *amount;
            continue;
        }
        ByteReader ahead = reader;
        const bool extended = ahead.peek() == kRexB && ahead.byte() != 0;
        const uint8_t opcode = ahead.byte();
        if ((opcode & 0xF8U) != kPopFirst) {
            break;
        }
        if (!extended && opcode == kPopRbp) {
            frame.fp = frame.top;
        } else if (!extended && opcode == kPopRbx) {
            frame.third = frame.top;
        }
        frame.top += 8;
        popped = true;
        reader = ahead;
    }
    if (!leaves_function(reader, popped, pc, begin, end)) {
        return std::nullopt;
    }
    return frame.rule(frame.top + 8);
}

Rule stub_rule(Memory& memory, const Registers& registers, const StackView& stack) {
    constexpr int32_t kMostPushed = 24;
    for (int32_t pushed = 0; pushed <= kMostPushed; pushed += 8) {
        Address word = 0;
        if (stack.read(registers.sp() + static_cast<Address>(pushed), word) &&
            call_before(memory, word)) {
            return Rule::frame(pushed + 8);
        }
    }
    return {};
}

std::optional<Address> recover_fp(Memory& memory, Address function, int32_t pushed_bytes,
                                  const Registers& registers, const StackView& stack) {
    constexpr Address kLargestFrame = 16384;
    std::array<uint8_t, 96> prologue{};
    const size_t executed = std::min<uint64_t>(prologue.size(), registers.pc - function);
    ByteReader code(
        Bytes(prologue).first(memory.read_some(function, std::span(prologue).first(executed))));
    std::optional<int32_t> reserved;
    while (!code.at_end() && !(reserved = take_rsp_change(code, kSubRsp))) {
        code.byte();
    }
    const Address expected = registers.sp() + static_cast<Address>(pushed_bytes) +
                             static_cast<Address>(reserved.value_or(0));
    // One more word may align the stack. Past that the frame has grown at run time and may hold
    // old return addresses, so only a call of this very function is believed.
    for (Address rbp = expected; rbp < expected + kLargestFrame; rbp += 8) {
        Address word = 0;
        if (!stack.read(rbp + 8, word)) {
            break;
        }
        const auto call = rbp % 16 == 0 ? call_before(memory, word) : std::nullopt;
        if (call && (rbp <= expected + 8 || call->target == function)) {
            return rbp;
        }
    }
    return std::nullopt;
}

} // namespace clrscope::unwind::x64
