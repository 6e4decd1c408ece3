#pragma once

// The unwind codes of Windows on x86-64.

#include "base/bytes.h"
#include "base/memory.h"
#include "unwind/rule.h"

namespace clrscope::unwind::x64 {

enum Operation : uint8_t {
    PushRegister = 0,
    AllocateLarge = 1,
    AllocateSmall = 2,
    SetFrameRegister = 3,
    SaveRegister = 4,
    SaveRegisterFar = 5,
    Epilogue = 6,
    SaveVector = 8,
    SaveVectorFar = 9,
    PushMachineFrame = 10,
    SetFrameRegisterFar = 11, // the runtime's own addition for Unix
};

constexpr uint8_t kChainedFlag = 4;

// The number that follows a code, in bytes. Nothing for a code that the JIT does not write.
std::optional<int64_t> read_operand(ByteReader& codes, uint8_t operation, uint8_t detail);

// The rule at `offset` bytes into a function, from its UNWIND_INFO. Epilogues are not described
// there: see epilogue_rule.
Rule rule_from_unwind_info(Bytes unwind_info, uint32_t offset);

} // namespace clrscope::unwind::x64
