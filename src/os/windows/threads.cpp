#include "os/threads.h"

namespace clrscope::os {

// Every system call is made by a stub of 32 bytes, which starts by moving rcx to r10 and the call's
// number to eax. Who writes a dump does not wake the threads.
SystemCall system_call_of(Memory& memory, const user_regs_struct& registers) {
    constexpr uint32_t kStart = 0xB8D18B4C;
    constexpr Address kAlignment = 16;
    SystemCall call;
    for (const Address back : {Address{0}, kAlignment, 2 * kAlignment}) {
        const Address stub = registers.rip / kAlignment * kAlignment - back;
        if (!call.is_asleep && registers.rip > stub + 8 && memory.get<uint32_t>(stub) == kStart) {
            call.number = memory.get<int32_t>(stub + sizeof kStart).value_or(-1);
            call.is_asleep = true;
        }
    }
    return call;
}

// A critical section does not show in the call that waits for it.
std::optional<MutexWait> mutex_wait_of(const SystemCall&) {
    return std::nullopt;
}

} // namespace clrscope::os
