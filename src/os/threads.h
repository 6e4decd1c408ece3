#pragma once

#include "base/processor.h"
#include "os/process.h"

#include <array>

namespace clrscope::os {

struct ThreadRegisters {
    uint32_t os_id = 0; // as the process knows it
    user_regs_struct registers{};
    std::string name = {}; // the kernel's, if it is known
    Address block = 0;     // on Windows, the system's record of it
};

// With its name, and its id as the process knows it.
ThreadRegisters identify_thread(const Process& process, pid_t tid);
// What keeps the runtime from interrupting a thread, in words that stay the same for as long as
// that lasts. Empty if nothing does.
std::string why_not_interruptible(const Process& process, pid_t tid);
// Debuggers do not show which system call a stopped thread is in. This adds it to their registers.
void add_system_call(const Process& process, pid_t tid, user_regs_struct& registers);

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

struct MutexWait {
    Address mutex = 0;
    bool has_time_limit = false;
};

// Nothing unless the call is one in which a thread waits for a mutex of the C library.
std::optional<MutexWait> mutex_wait_of(const SystemCall& call);

} // namespace clrscope::os
