#include "symbols/disassembly.h"

#include "base/bit_fields.h"

#include <capstone/capstone.h>
#include <fmt/format.h>

#include <array>
#include <cstring>
#include <utility>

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

// Each word holds its address, so that a call through a cell is known by the cell.
class OwnAddresses final : public Memory {
public:
    size_t read_some(Address address, std::span<uint8_t> out) override {
        const size_t size = std::min(out.size(), sizeof address);
        std::memcpy(out.data(), &address, size);
        return size;
    }
};

// False if it neither calls nor jumps. `last` is the instruction before.
bool set_step(uint32_t code, uint32_t last, const Values& values, size_t code_size,
              MachineStep& step) {
    using Kind = MachineStep::Kind;
    if (is_direct(code)) {
        step.target = step.offset + offset_in(code, 0, 26) * kSize;
        step.kind = code >> 31U != 0           ? Kind::Call
                    : step.target >= code_size ? Kind::TailCall
                                               : Kind::Jump;
    } else if (is_through_register(code)) {
        const auto& known = values[bits(code, 5, 5)];
        step.is_dispatch = !known && last >> 22U == 0x3E5; // ldr
        step.target = known.value_or(step.is_dispatch ? bits(last, 10, 12) + 1 : 0);
        // A switch jumps to a sum of two registers.
        step.kind = bits(code, 21, 1) != 0 ? Kind::Call
                    : last >> 24U == 0x8B  ? Kind::End
                                           : Kind::TailCall;
    } else if (code >> 24U == 0x54 || bits(code, 26, 5) == 0x0D) { // b.cond, cbz, tbz
        const bool tests_bit = bits(code, 25, 6) == 0x1B;
        step.target = step.offset + offset_in(code, 5, tests_bit ? 14 : 19) * kSize;
        step.kind = Kind::Branch;
    } else {
        return code >> 16U == 0xD65F || code >> 21U == 0x6A1; // ret, brk
    }
    return true;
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

std::optional<MachineSteps> find_steps_arm64(Bytes code) {
    SpanMemory memory(code);
    OwnAddresses cells;
    MachineSteps steps;
    MachineStep step;
    Values values;
    uint32_t last = 0;
    for (uint32_t at = 0; at < code.size(); at += kSize) {
        const uint32_t own = memory.get<uint32_t>(at).value_or(0);
        step.offset = at;
        step.end = at + kSize;
        if (set_step(own, last, values, code.size(), step)) {
            step.handle = values[0].value_or(0);
            steps.push_back(std::exchange(step, {}));
            values = {};
        } else {
            values[bits(own, 0, 5)] = result_of(cells, at, own, values);
            if ((own & 0x7FE00000) == 0x52800000) { // movz
                step.constants.add(static_cast<int32_t>(bits(own, 5, 16)));
            }
        }
        last = own;
    }
    return steps;
}

} // namespace clrscope::symbols
