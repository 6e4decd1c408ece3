#include "symbols/disassembly.h"

#include "base/bit_fields.h"

#include <capstone/capstone.h>
#include <fmt/format.h>

#include <array>

namespace clrscope::symbols {
namespace {

constexpr size_t kSize = 4;

// As a distance to add to an address.
uint64_t offset_in(uint32_t code, unsigned lowest, unsigned count) {
    return static_cast<uint64_t>(int64_t{signed_bits(code, lowest, count)});
}

bool is_direct(uint32_t code) { // b, bl
    return (code & 0x7C000000) == 0x14000000;
}

bool is_through_register(uint32_t code) { // br, blr
    return (code & 0xFFDFFC1F) == 0xD61F0000;
}

using Values = std::array<std::optional<uint64_t>, 32>;

// What it leaves in its first register, if it is one of those that make an address or load one.
std::optional<uint64_t> result_of(Memory& memory, Address at, uint32_t code, const Values& values) {
    const auto& base = values[bits(code, 5, 5)];
    const unsigned shift = 16 * bits(code, 21, 2);
    const uint64_t part = uint64_t{bits(code, 5, 16)} << shift;
    if (const auto& own = values[bits(code, 0, 5)]; code >> 23U == 0x1E5 && own) { // movk
        return (*own & ~(uint64_t{0xFFFF} << shift)) | part;
    }
    if (code >> 23U == 0x1A5 || code >> 23U == 0x125) { // movz, movn
        return code >> 23U == 0x1A5 ? part : ~part;
    }
    if ((code & 0x9F000000) == 0x90000000) { // adrp
        return (at / 4096 + offset_in(code, 5, 19) * 4 + bits(code, 29, 2)) * 4096;
    }
    if (code >> 22U == 0x244 && base) { // add
        return *base + bits(code, 10, 12);
    }
    if (code >> 22U == 0x3E5 && base) { // ldr
        return memory.get<uint64_t>(*base + uint64_t{bits(code, 10, 12)} * 8);
    }
    return code >> 24U == 0x58 ? memory.get<uint64_t>(at + offset_in(code, 5, 19) * kSize)
                               : std::nullopt;
}

std::optional<Address> target_of(Memory& memory, Address address, uint32_t code) {
    constexpr Address kLookedBack = 8 * kSize;
    if (!is_through_register(code)) {
        return is_direct(code) ? std::optional(address + offset_in(code, 0, 26) * kSize)
                               : std::nullopt;
    }
    Values values;
    for (Address at = address - kLookedBack; at != address; at += kSize) {
        const uint32_t each = memory.get<uint32_t>(at).value_or(0);
        if (bits(each, 26, 3) == 5) { // a branch
            values = {};
        } else if ((each & 0x3A400000) == 0x28400000) { // ldp
            values[bits(each, 0, 5)] = values[bits(each, 10, 5)] = std::nullopt;
        } else {
            values[bits(each, 0, 5)] = result_of(memory, at, each, values);
        }
    }
    return values[bits(code, 5, 5)];
}

std::string instruction_text(uint32_t code, Address address) {
    // Capstone 4 does not know what came after Armv8.0, such as the atomic instructions.
    std::string text = fmt::format(".inst {:#010x}", code);
    csh handle = 0;
    if (cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle) == CS_ERR_OK) {
        cs_insn* found = nullptr;
        if (cs_disasm(handle, reinterpret_cast<const uint8_t*>(&code), sizeof code, address, 1,
                      &found) == 1) {
            text = fmt::format("{}{}{}", found->mnemonic, found->op_str[0] != 0 ? " " : "",
                               found->op_str);
            cs_free(found, 1);
        }
        cs_close(&handle);
    }
    return text;
}

} // namespace

std::optional<Disassembled> disassemble_arm64(Memory& memory, Address address) {
    // A calling frame has an address inside its call.
    address -= address % kSize;
    const auto code = memory.get<uint32_t>(address);
    return code ? std::optional(Disassembled{kSize, instruction_text(*code, address),
                                             target_of(memory, address, *code)})
                : std::nullopt;
}

std::optional<std::vector<size_t>> find_calls_arm64(Bytes code) {
    SpanMemory memory(code);
    std::vector<size_t> calls;
    uint32_t last = 0;
    for (size_t at = 0; at < code.size(); at += kSize) {
        const uint32_t own = memory.get<uint32_t>(at).value_or(0);
        // A switch jumps to a sum of two registers.
        if (is_direct(own) ? own >> 31U != 0 || at + offset_in(own, 0, 26) * kSize >= code.size()
                           : is_through_register(own) && last >> 24U != 0x8B) {
            calls.push_back(at);
        }
        last = own;
    }
    return calls;
}

} // namespace clrscope::symbols
