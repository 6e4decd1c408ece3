#include "os/threads.h"

#include "os/linux/proc.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <fmt/format.h>

#include <cerrno>

namespace clrscope::os {
namespace {

bool starts_thread(int64_t number) {
    return number == SYS_clone || number == SYS_clone3;
}

} // namespace

ThreadRegisters identify_thread(const Process& process, pid_t tid) {
    return {static_cast<uint32_t>(process.own_thread_id(tid)), {}, process.thread_name(tid)};
}

std::string why_not_interruptible(const Process& process, pid_t tid) {
    const std::string status = read_proc(process, fmt::format("task/{}/status", tid));
    if (const std::string_view state = value_of(status, "State:");
        state.starts_with('S') || state.starts_with('D')) {
        // Unlike its count of switches, this stays the same when a signal restarts the call.
        return "sleeps in " + read_proc(process, fmt::format("task/{}/syscall", tid));
    }
    // The runtime interrupts a loop with SIGRTMIN, which is 34 on glibc and 35 on musl.
    constexpr uint64_t kActivation = uint64_t{3} << 33U;
    return (number_of(status, "SigBlk:", 16) & kActivation) != 0 ? "blocks the signal" : "";
}

// A thread that waits for a mutex of glibc sleeps on its first word, while that is 2.
std::optional<MutexWait> mutex_wait_of(const SystemCall& call) {
    const auto [word, flags, expected, limit] = call.arguments;
    const auto operation = static_cast<int>(flags) & FUTEX_CMD_MASK;
    const bool may_be_mutex = operation == FUTEX_LOCK_PI ||
                              ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
                               static_cast<uint32_t>(expected) > 1);
    return call.is_asleep && call.number == SYS_futex && may_be_mutex
               ? std::optional(MutexWait{word, limit != 0})
               : std::nullopt;
}

#if defined(__aarch64__)

void add_system_call(const Process& /*process*/, pid_t /*tid*/, user_regs_struct& /*registers*/) {}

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

void add_system_call(const Process& process, pid_t tid, user_regs_struct& registers) {
    const std::string call = read_proc(process, fmt::format("task/{}/syscall", tid));
    registers.orig_rax =
        static_cast<uint64_t>(call.empty() ? -1 : std::strtoll(call.c_str(), nullptr, 10));
}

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

} // namespace clrscope::os
