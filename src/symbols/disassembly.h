#pragma once

#include "base/processor.h"
#include "base/system.h"
#include "symbols/constants.h"

#include <string>
#include <vector>

namespace clrscope::symbols {

// rcx or rdi. A build reads only the code of its own system.
constexpr uint8_t kFirstArgumentOfX64 = kIsWindows ? 1 : 7;

struct Disassembled {
    size_t size = 1;
    std::string text;
    // Where a call or a jump goes, if the code and the memory tell.
    std::optional<Address> target = {};
};

// Each gives nothing if the memory cannot be read. The syntax for x86-64 is Intel's.
std::optional<Disassembled> disassemble_x64(Memory& memory, Address address);
std::optional<Disassembled> disassemble_arm64(Memory& memory, Address address);

inline std::optional<Disassembled> disassemble(Memory& memory, Address address) {
    return kIsArm64 ? disassemble_arm64(memory, address) : disassemble_x64(memory, address);
}

// An instruction of a method that calls or jumps.
struct MachineStep {
    enum class Kind : uint8_t { Call, TailCall, Branch, Jump, End };

    uint32_t offset = 0;
    uint32_t end = 0;
    Kind kind = Kind::End;
    bool is_dispatch = false; // a call through an object: virtual, of an interface or of a delegate
    // The offset that a jump goes to. Calls have the same number if they are written the same.
    uint64_t target = 0;
    // Loaded into registers since the step before: an address, such as that of a type, and numbers.
    uint64_t handle = 0;
    Constants constants = {};
};
using MachineSteps = std::vector<MachineStep>;

// Nothing if it is not all code.
std::optional<MachineSteps> find_steps_x64(Bytes code);
std::optional<MachineSteps> find_steps_arm64(Bytes code);

// Of a method that the JIT has compiled. Nothing if its code does not tell.
std::optional<bool> is_optimised_x64(Bytes code, bool has_parameters);
inline std::optional<bool> is_optimised(Bytes code, bool has_parameters) {
    return kIsArm64 ? std::nullopt : is_optimised_x64(code, has_parameters);
}
inline std::optional<MachineSteps> find_steps(Bytes code) {
    return kIsArm64 ? find_steps_arm64(code) : find_steps_x64(code);
}

} // namespace clrscope::symbols
