#include "base/system.h"
#include "symbols/disassembly.h"

#include <Zydis/Zydis.h>

#include <array>
#include <utility>

namespace clrscope::symbols {
namespace {

std::optional<MachineStep::Kind> kind_of_step(const ZydisDecodedInstruction& instruction,
                                              size_t end, size_t code_size) {
    using Kind = MachineStep::Kind;
    const bool is_relative = instruction.raw.imm[0].is_relative != 0;
    switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return Kind::Call;
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_INT3:
        return Kind::End;
    case ZYDIS_MNEMONIC_JMP:
        if (is_relative) {
            return end + instruction.raw.imm[0].value.u >= code_size ? Kind::TailCall : Kind::Jump;
        }
        // Other indirect jumps are switches.
        return instruction.raw.rex.W != 0 || instruction.raw.modrm.mod != 3 ? Kind::TailCall
                                                                            : Kind::End;
    default:
        return is_relative ? std::optional(Kind::Branch) : std::nullopt;
    }
}

// `just_loaded` is the address that the instruction before has put into a register, or zero.
void set_target(const ZydisDecodedInstruction& instruction, uint64_t just_loaded,
                MachineStep& step) {
    constexpr unsigned kNextInstruction = 5;
    constexpr unsigned kInterfaceCell = 11;
    constexpr uint64_t kThroughRegister = uint64_t{1} << 62U;
    const auto& raw = instruction.raw;
    const auto distance = static_cast<uint64_t>(raw.disp.value);
    const unsigned base = raw.modrm.rm + 8U * raw.rex.B;
    if (raw.imm[0].is_relative != 0) {
        step.target = step.end + raw.imm[0].value.u;
    } else if (raw.modrm.mod == 0 && raw.modrm.rm == kNextInstruction) {
        step.target = step.end + distance;
    } else if (raw.modrm.mod == 0 && raw.modrm.rm == 4 && raw.sib.base == 5 && raw.sib.index == 4) {
        step.target = distance; // the address of a cell in the lowest 2 GB
    } else if (raw.modrm.mod == 0 && base != kInterfaceCell && just_loaded != 0) {
        step.target = just_loaded;
    } else {
        step.is_dispatch = raw.modrm.mod != 3;
        step.target = kThroughRegister + distance * 4 + (step.is_dispatch ? 1 : 0) +
                      (base == kInterfaceCell ? 2 : 0);
    }
}

// Returns the address that it loads, or zero.
uint64_t note_load(const ZydisDecodedInstruction& instruction, MachineStep& step) {
    const auto& number = instruction.raw.imm[0];
    if (instruction.mnemonic != ZYDIS_MNEMONIC_MOV || number.size == 0) {
        return 0;
    }
    if (number.size < 64) {
        step.constants.add(static_cast<int32_t>(number.value.s));
        return 0;
    }
    if ((instruction.opcode & 7U) + 8U * instruction.raw.rex.B == kFirstArgumentOfX64) {
        step.handle = number.value.u;
    }
    return number.value.u;
}

} // namespace

std::optional<Disassembled> disassemble_x64(Memory& memory, Address address) {
    std::array<uint8_t, ZYDIS_MAX_INSTRUCTION_LENGTH> bytes{};
    const size_t size = memory.read_some(address, bytes);
    if (size == 0) {
        return std::nullopt;
    }
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction instruction;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, bytes.data(), size, &instruction, operands.data()))) {
        return Disassembled{1, "(no instruction)"};
    }
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    std::array<char, 256> text{};
    ZydisFormatterFormatInstruction(&formatter, &instruction, operands.data(),
                                    instruction.operand_count_visible, text.data(), text.size(),
                                    address, nullptr);
    Disassembled result{instruction.length, text.data()};
    ZyanU64 place = 0;
    if (instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
        ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&instruction, operands.data(), address, &place))) {
        result.target = operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY ? memory.get<Address>(place)
                                                                      : std::optional(place);
    }
    return result;
}

namespace {

// Without optimisation the JIT always makes a frame, saves no other register than rbp, stores the
// arguments in the frame at once and uses them only from there, and makes no tail call.
struct UnoptimisedShape {
    static constexpr unsigned kRbp = 5;
    static constexpr size_t kLongestPrologue = 200;

    // False if it cannot be in such code. `first` is its first byte.
    bool take(const ZydisDecodedInstruction& each, uint8_t first, size_t at) {
        const auto& modrm = each.raw.modrm;
        // Windows has the callee save rsi and rdi, which copying a struct needs.
        const bool copies = kIsWindows && (first == 0x56 || first == 0x57);
        const bool saves =
            each.mnemonic == ZYDIS_MNEMONIC_PUSH && !has_frame && first != 0x50 && !copies;
        const bool leaves = has_left_frame && each.mnemonic == ZYDIS_MNEMONIC_JMP;
        if ((at == 0 ? first != 0x55 : saves || leaves) || uses_argument(each)) {
            return false;
        }
        has_left_frame = first == 0x5D;
        const bool is_from_rsp =
            modrm.rm == 4 && (each.mnemonic == ZYDIS_MNEMONIC_LEA || modrm.mod == 3);
        const bool loads = first == 0x48 && (each.opcode == 0x8B || each.opcode == 0x8D);
        has_frame = has_frame || (loads && modrm.reg == kRbp && is_from_rsp);
        const bool is_in_frame = (modrm.mod == 1 || modrm.mod == 2) && modrm.rm == kRbp;
        const bool stores_argument = each.mnemonic == ZYDIS_MNEMONIC_MOV
                                         ? each.opcode == 0x89 && modrm.reg == kFirstArgumentOfX64
                                         : each.opcode == 0x11 && modrm.reg == 0;
        has_stored = has_stored || (at < kLongestPrologue && is_in_frame && stores_argument);
        return true;
    }

    bool uses_argument(const ZydisDecodedInstruction& each) {
        const auto& modrm = each.raw.modrm;
        if (each.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || !holds_argument) {
            return false;
        }
        const bool writes = each.opcode == 0xB8 + kFirstArgumentOfX64 ||
                            (modrm.reg == kFirstArgumentOfX64 && each.opcode != 0x89);
        const bool calls = has_stored && each.mnemonic == ZYDIS_MNEMONIC_CALL;
        holds_argument = !writes && !calls;
        return modrm.rm == kFirstArgumentOfX64 && each.raw.rex.B == 0 &&
               (modrm.mod != 3 || each.opcode == 0x8B);
    }

    bool holds_argument = false; // its register does
    bool has_stored = false;
    bool has_frame = false;
    bool has_left_frame = false;
};

} // namespace

std::optional<bool> is_optimised_x64(Bytes code, bool has_parameters) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    UnoptimisedShape shape{has_parameters, !has_parameters};
    ZydisDecodedInstruction each;
    for (size_t at = 0; at < code.size(); at += each.length) {
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, &code[at],
                                                        code.size() - at, &each))) {
            return std::nullopt;
        }
        if (!shape.take(each, code[at], at)) {
            return true;
        }
    }
    return code.empty() ? std::nullopt : std::optional(!shape.has_frame || !shape.has_stored);
}

std::optional<MachineSteps> find_steps_x64(Bytes code) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    MachineSteps steps;
    MachineStep step;
    uint64_t just_loaded = 0;
    ZydisDecodedInstruction instruction;
    for (uint32_t at = 0; at < code.size(); at += instruction.length) {
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, &code[at],
                                                        code.size() - at, &instruction))) {
            return std::nullopt;
        }
        step.offset = at;
        step.end = at + instruction.length;
        if (const auto kind = kind_of_step(instruction, step.end, code.size())) {
            step.kind = *kind;
            set_target(instruction, std::exchange(just_loaded, 0), step);
            steps.push_back(std::exchange(step, {}));
        } else {
            just_loaded = note_load(instruction, step);
        }
    }
    return steps;
}

} // namespace clrscope::symbols
