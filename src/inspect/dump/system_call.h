#pragma once

#include "base/memory.h"

#include <sys/user.h>

#include <array>

namespace clrscope::inspect {

// The system call that a stopped thread is in.
struct SystemCall {
    int64_t number = -1;
    std::array<uint64_t, 4> arguments{};
    // The stop has interrupted its sleep.
    bool is_asleep = false;
    // It has not yet run an instruction of its own, and no table describes that state.
    bool is_newborn = false;
};

SystemCall system_call_of(Memory& memory, const user_regs_struct& registers);

} // namespace clrscope::inspect
