#include "symbols/disassembly.h"

#include <Zydis/Zydis.h>

#include <array>

namespace clrscope::symbols {
namespace {

bool leaves_method(const ZydisDecodedInstruction& instruction, size_t end, size_t code_size) {
    if (instruction.mnemonic != ZYDIS_MNEMONIC_JMP) {
        return instruction.mnemonic == ZYDIS_MNEMONIC_CALL;
    }
    if (instruction.raw.imm[0].is_relative != 0) {
        return end + instruction.raw.imm[0].value.u >= code_size;
    }
    // A tail call: other indirect jumps are switches.
    return instruction.raw.rex.W != 0 || instruction.raw.modrm.mod != 3;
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

std::optional<std::vector<size_t>> find_calls_x64(Bytes code) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    std::vector<size_t> calls;
    ZydisDecodedInstruction instruction;
    for (size_t at = 0; at < code.size(); at += instruction.length) {
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, &code[at],
                                                        code.size() - at, &instruction))) {
            return std::nullopt;
        }
        if (leaves_method(instruction, at + instruction.length, code.size())) {
            calls.push_back(at);
        }
    }
    return calls;
}

} // namespace clrscope::symbols
