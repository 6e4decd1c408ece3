#include "inspect/dump/system_call.h"

#include <sys/syscall.h>

#include <cerrno>

namespace clrscope::inspect {
namespace {

bool starts_thread(int64_t number) {
    return number == SYS_clone || number == SYS_clone3;
}

} // namespace

#if defined(__aarch64__)

// For a call that is to be restarted, the kernel has set the thread back before it stops.
SystemCall system_call_of(Memory& memory, const user_regs_struct& registers) {
    constexpr uint32_t kCall = 0xD4000001; // svc 0
    const bool is_before = memory.get<uint32_t>(registers.pc) == kCall;
    if (!is_before && memory.get<uint32_t>(registers.pc - sizeof kCall) != kCall) {
        return {};
    }
    const auto& own = registers.regs;
    const auto number = static_cast<int64_t>(own[8]);
    return {number,
            {own[0], own[1], own[2], own[3]},
            is_before || -static_cast<int64_t>(own[0]) == EINTR,
            !is_before && starts_thread(number) && own[0] == 0};
}

#else

// The result is EINTR, or one of the codes that restart the call.
SystemCall system_call_of(Memory& /*memory*/, const user_regs_struct& registers) {
    const auto number = static_cast<int64_t>(registers.orig_rax);
    const auto error = -static_cast<int64_t>(registers.rax);
    return {number,
            {registers.rdi, registers.rsi, registers.rdx, registers.r10},
            number >= 0 && (error == EINTR || (error >= 512 && error <= 516)),
            starts_thread(number) && error == 0};
}

#endif

} // namespace clrscope::inspect
