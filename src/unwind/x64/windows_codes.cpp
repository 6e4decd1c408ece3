#include "unwind/x64/windows_codes.h"

namespace clrscope::unwind::x64 {
namespace {

constexpr uint8_t kWindowsRbx = 3;
constexpr uint8_t kWindowsRbp = 5;

// The codes undo the prologue, last instruction first.
struct Undo : UndoneFrame {
    void saved(uint8_t number, int64_t position) {
        if (number == kWindowsRbp) {
            fp = position;
        } else if (number == kWindowsRbx) {
            third = position;
        }
    }
};

} // namespace

std::optional<int64_t> read_operand(ByteReader& codes, uint8_t operation, uint8_t detail) {
    switch (operation) {
    case PushRegister:
    case SetFrameRegister:
        return 0;
    case AllocateSmall:
        return detail * 8 + 8;
    case AllocateLarge:
        return detail == 0 ? int64_t{codes.fixed<uint16_t>()} * 8 : codes.fixed<uint32_t>();
    case SaveRegister:
    case SaveVector:
        return int64_t{codes.fixed<uint16_t>()} * 8;
    case SaveRegisterFar:
    case SaveVectorFar:
        return codes.fixed<uint32_t>();
    case SetFrameRegisterFar:
        return int64_t{codes.fixed<uint32_t>()} * 16;
    default:
        return std::nullopt;
    }
}

Rule rule_from_unwind_info(Bytes unwind_info, uint32_t offset) {
    ByteReader header(unwind_info);
    const uint8_t flags = header.byte() >> 3U;
    header.byte(); // size of the prologue
    const size_t code_count = header.byte();
    const uint8_t frame = header.byte();
    ByteReader codes(header.take(code_count * 2));
    if (!header.ok() || (flags & kChainedFlag) != 0) {
        return {};
    }
    Undo undo;
    while (!codes.at_end()) {
        const bool executed = codes.byte() <= offset;
        const uint8_t code = codes.byte();
        const uint8_t operation = code & 0xFU;
        const uint8_t detail = code >> 4U;
        const auto operand = read_operand(codes, operation, detail);
        if (!operand || !codes.ok()) {
            return {};
        }
        if (!executed) {
            continue;
        }
        if (operation == PushRegister) {
            undo.saved(detail, undo.top);
            undo.top += 8;
        } else if (operation == AllocateSmall || operation == AllocateLarge) {
            undo.top += *operand;
        } else if (operation == SaveRegister || operation == SaveRegisterFar) {
            undo.saved(detail, undo.top + *operand);
        } else if (operation == SetFrameRegister || operation == SetFrameRegisterFar) {
            // Positions found so far count from rsp. The JIT saves nothing after this code.
            if ((frame & 0xFU) != kWindowsRbp || undo.fp || undo.third) {
                return {};
            }
            undo.base = kFp;
            undo.top = operation == SetFrameRegister ? -int64_t{frame >> 4U} * 16 : -*operand;
        }
    }
    return undo.rule(undo.top + 8);
}

} // namespace clrscope::unwind::x64
