#include "base/bit_fields.h"
#include "base/bytes.h"
#include "symbols/machine_accesses.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <utility>

namespace clrscope::symbols {
namespace {

using MoveKind = MachineMove::Kind;

uint8_t number_of_register(ZydisRegister part) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64
               ? static_cast<uint8_t>(ZydisRegisterGetId(whole))
               : MachineMove::kNone;
}

void read_operands(std::span<const ZydisDecodedOperand> operands, MachineMove& move) {
    for (const ZydisDecodedOperand& operand : operands) {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
            move.base = number_of_register(operand.mem.base);
            move.has_index = operand.mem.index != ZYDIS_REGISTER_NONE;
            move.number = operand.mem.disp.value;
        } else if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
            ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 ? move.written
                                                                      : move.source) =
                number_of_register(operand.reg.value);
        }
    }
}

void read_x64_move(const ZydisDecodedInstruction& instruction,
                   std::span<const ZydisDecodedOperand> operands, MachineMove& move) {
    read_operands(operands, move);
    const ZydisOperandType last =
        operands.empty() ? ZYDIS_OPERAND_TYPE_UNUSED : operands.back().type;
    if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL) {
        move.kind = MoveKind::Call;
        move.source = MachineMove::kNone;
    } else if (instruction.raw.imm[0].is_relative != 0) {
        move.kind = MoveKind::Jump;
        move.number = move.end + instruction.raw.imm[0].value.s;
    } else if (instruction.mnemonic == ZYDIS_MNEMONIC_LEA) {
        move.kind = move.has_index ? MoveKind::Other : MoveKind::Copy;
        move.source = std::exchange(move.base, MachineMove::kNone);
    } else if (instruction.mnemonic == ZYDIS_MNEMONIC_NOP) {
        move.base = MachineMove::kNone;
    } else if (instruction.mnemonic == ZYDIS_MNEMONIC_ADD && last == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
               move.written != MachineMove::kNone) {
        move = {move.offset, move.end, MoveKind::Copy, move.written, move.written};
        move.number = operands.back().imm.value.s;
    } else if (instruction.mnemonic == ZYDIS_MNEMONIC_MOV ||
               instruction.mnemonic == ZYDIS_MNEMONIC_MOVSXD) {
        move.kind = operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY ? MoveKind::Store
                    : last == ZYDIS_OPERAND_TYPE_MEMORY           ? MoveKind::Load
                    : last == ZYDIS_OPERAND_TYPE_IMMEDIATE        ? MoveKind::Constant
                                                                  : MoveKind::Copy;
        move.number = move.kind == MoveKind::Constant ? operands.back().imm.value.s : move.number;
    }
}

// One register, with a distance or an index.
void read_arm64_access(uint32_t code, MachineMove& move) {
    const bool is_scaled = bits(code, 24, 1) != 0;
    const bool is_general = bits(code, 26, 1) == 0;
    const bool loads = bits(code, 22, is_general ? 2 : 1) != 0;
    const unsigned scale = !is_general && bits(code, 23, 1) != 0 ? 4 : bits(code, 30, 2);
    const auto own = static_cast<uint8_t>(
        is_general && bits(code, 0, 5) != 31 ? bits(code, 0, 5) : MachineMove::kNone);
    move.kind = loads ? MoveKind::Load : MoveKind::Store;
    move.written = loads ? own : MachineMove::kNone;
    move.source = own;
    move.base = static_cast<uint8_t>(bits(code, 5, 5));
    const bool has_no_distance = !is_scaled && bits(code, 21, 1) != 0;
    move.has_index = has_no_distance && bits(code, 10, 2) == 2;
    move.number = is_scaled         ? int64_t{bits(code, 10, 12)} << scale
                  : has_no_distance ? 0
                                    : signed_bits(code, 12, 9);
    if (has_no_distance && !move.has_index) { // an atomic change
        move.kind = MoveKind::Other;
        move.written = own;
    }
}

// The two low bits of `mode` say whether the base moves on (1), and whether it does so first (2).
void add_change_of_base(unsigned mode, size_t first, std::vector<MachineMove>& moves) {
    if (mode % 2 == 0) {
        return;
    }
    const MachineMove access = moves[first];
    const int64_t step = std::min(access.number, moves.back().number);
    for (MachineMove& each : std::span(moves).subspan(first)) {
        each.number -= mode == 1 ? step : 0;
    }
    moves.push_back({access.offset, access.end, MoveKind::Copy, access.base, access.base,
                     MachineMove::kNone, false, step});
}

// One move for each of its two registers.
void add_arm64_pair(uint32_t code, const MachineMove& place, std::vector<MachineMove>& moves) {
    const bool is_general = bits(code, 26, 1) == 0;
    const bool loads = bits(code, 22, 1) != 0;
    const int64_t size = int64_t{4} << (is_general ? bits(code, 31, 1) : bits(code, 30, 2));
    const auto base = static_cast<uint8_t>(bits(code, 5, 5));
    const size_t first = moves.size();
    for (const unsigned half : {0U, 1U}) {
        const auto own = static_cast<uint8_t>(bits(code, 10 * half, 5));
        const uint8_t general = is_general && own != 31 ? own : MachineMove::kNone;
        moves.push_back({place.offset, place.end, loads ? MoveKind::Load : MoveKind::Store,
                         loads ? general : MachineMove::kNone, general, base, false,
                         (signed_bits(code, 15, 7) + int64_t{half}) * size});
    }
    if (moves[first].written == base) {
        std::swap(moves[first], moves.back());
    }
    add_change_of_base(bits(code, 23, 2), first, moves);
}

// The write barrier takes the address in x14 and the reference in x15. The helper that copies a
// reference takes two addresses, in x13 and x14, of which neither is known to be the bad one.
uint8_t pointer_of_helper(bool is_direct, std::span<const MachineMove> before) {
    constexpr uint32_t kOfTarget = 1U << 11U | 1U << 12U | 1U << 16U | 1U << 17U;
    constexpr uint32_t kOfBarrier = 3U << 14U;
    constexpr uint32_t kOfCopy = 3U << 13U;
    uint32_t written = 0;
    uint32_t last = 0;
    for (auto move = before.rbegin(); move != before.rend() && move->kind != MoveKind::Call;
         ++move) {
        const uint32_t own = move->written < 32 ? 1U << move->written : 0;
        written |= own;
        last = last == 0 ? own & ~kOfTarget : last;
    }
    const auto takes = [&](uint32_t both) {
        return (written & both) == both && (is_direct || (last & both) != 0);
    };
    return takes(kOfBarrier) ? 14 : takes(kOfCopy) ? 31 : MachineMove::kNone;
}

// `last` is the instruction before it.
void read_arm64_move(uint32_t code, const MachineMove& last, MachineMove& move) {
    move.written = static_cast<uint8_t>(bits(code, 0, 5));
    const unsigned shift = 16 * bits(code, 21, 2);
    const uint64_t part = uint64_t{bits(code, 5, 16)} << shift;
    if (bits(code, 26, 3) == 5) { // branches, and instructions for the system
        move.written = MachineMove::kNone;
        const bool is_plain_jump = code >> 26U == 5;
        move.kind = code >> 26U == 0x25 || code >> 10U == 0x358FC0 ? MoveKind::Call
                    : is_plain_jump || code >> 24U == 0x54 || bits(code, 26, 5) == 0x0D
                        ? MoveKind::Jump
                        : MoveKind::Other;
        move.number =
            move.offset +
            4 * int64_t{is_plain_jump ? signed_bits(code, 0, 26)
                                      : signed_bits(code, 5, bits(code, 25, 6) == 0x1B ? 14 : 19)};
    } else if (bits(code, 27, 3) == 7 && bits(code, 25, 1) == 0) {
        read_arm64_access(code, move);
    } else if ((code & 0x7FE0FFE0) == 0x2A0003E0 ||
               (code & 0xFFFFFC00) == 0x93407C00) { // mov, sxtw
        move.kind = MoveKind::Copy;
        move.source = static_cast<uint8_t>(bits(code, code >> 24U == 0x93 ? 5 : 16, 5));
    } else if (code >> 22U == 0x244) { // add
        move.kind = MoveKind::Copy;
        move.source = static_cast<uint8_t>(bits(code, 5, 5));
        move.number = bits(code, 10, 12);
    } else if (bits(code, 23, 8) == 0xA5) { // movz
        move.kind = MoveKind::Constant;
        move.number = static_cast<int64_t>(part);
    } else if (bits(code, 23, 8) == 0xE5 && last.kind == MoveKind::Constant &&
               last.written == move.written) { // movk
        move.kind = MoveKind::Constant;
        move.number = static_cast<int64_t>(
            (static_cast<uint64_t>(last.number) & ~(uint64_t{0xFFFF} << shift)) | part);
    }
}

} // namespace

std::vector<MachineMove> find_moves_x64(Bytes code) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    std::vector<MachineMove> moves;
    ZydisDecodedInstruction instruction;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    for (uint32_t at = 0; at < code.size() &&
                          ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, &code[at], code.size() - at,
                                                              &instruction, operands.data()));
         at += instruction.length) {
        moves.push_back({at, at + instruction.length});
        read_x64_move(instruction, std::span(operands).first(instruction.operand_count_visible),
                      moves.back());
    }
    return moves;
}

std::vector<MachineMove> find_moves_arm64(Bytes code) {
    std::vector<MachineMove> moves;
    for (ByteReader in(code); in.remaining() >= sizeof(uint32_t);) {
        const auto at = static_cast<uint32_t>(in.position());
        MachineMove move{at, at + uint32_t{sizeof at}};
        const auto word = in.fixed<uint32_t>();
        if (bits(word, 27, 3) == 5 && bits(word, 25, 1) == 0) {
            add_arm64_pair(word, move, moves);
            continue;
        }
        read_arm64_move(word, moves.empty() ? MachineMove() : moves.back(), move);
        if (move.kind == MoveKind::Call) {
            move.source = pointer_of_helper(word >> 26U == 0x25, moves);
        }
        moves.push_back(move);
        if (move.base != MachineMove::kNone && bits(word, 24, 1) + bits(word, 21, 1) == 0) {
            add_change_of_base(bits(word, 10, 2), moves.size() - 1, moves);
        }
    }
    return moves;
}

bool looks_unoptimised_arm64(const std::vector<MachineMove>& moves) {
    constexpr uint8_t kFrame = 29;
    const auto first_use = std::ranges::find_if(moves, [](const MachineMove& move) {
        return move.written == 0 || move.source == 0 || move.base == 0 ||
               move.kind == MoveKind::Call;
    });
    if (first_use == moves.end() || first_use->kind != MoveKind::Store ||
        first_use->base != kFrame) {
        return false;
    }
    const auto next_use = std::find_if(first_use + 1, moves.end(), [](const MachineMove& move) {
        return move.written == 0 || move.source == 0 || move.base == 0;
    });
    return (next_use == moves.end() || (next_use->written == 0 && next_use->base != 0)) &&
           std::none_of(moves.begin(), next_use, [](const MachineMove& move) {
               return move.kind == MoveKind::Copy && move.written >= 19 && move.written < kFrame;
           });
}

} // namespace clrscope::symbols
