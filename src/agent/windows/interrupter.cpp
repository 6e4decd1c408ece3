#include "agent/system/interrupter.h"

#include "agent/own_process.h"
#include "agent/system/self_memory.h"
#include "base/windows/api.h"

namespace clrscope::agent {

namespace {

// They use next to no CPU time, however long they take.
constexpr auto kWaits = std::to_array<const char*>(
    {"NtWaitForSingleObject", "NtWaitForMultipleObjects", "NtSignalAndWaitForSingleObject",
     "NtDelayExecution", "NtWaitForAlertByThreadId", "NtWaitForKeyedEvent", "NtRemoveIoCompletion",
     "NtRemoveIoCompletionEx", "NtWaitForWorkViaWorkerFactory"});
// The code for each system call has this size, and starts by moving rcx to r10 and a number to eax.
constexpr Address kStubSize = 32;
constexpr uint32_t kStubStart = 0xB8D18B4C;

constinit Mutex g_turn;
constinit std::array<Address, kWaits.size()> g_waits{};

} // namespace

void Interrupter::begin(Address) {
    std::ranges::transform(kWaits, g_waits.begin(), [](const char* name) {
        return address_of(exported_by("ntdll.dll", name));
    });
}

Interrupter::Turn::Turn() : lock_(g_turn) {}

// Two agents that suspended each other's threads would never go on.
bool Interrupter::Turn::suspend(const ThreadHandle& thread) {
    return !thread.is_agents && thread.tid != own_tid() && SuspendThread(thread.handle) != MAXDWORD;
}

// The thread has stopped only once its registers have come.
std::optional<Look> Interrupter::Turn::copy_from(const ThreadHandle& thread,
                                                 std::span<uint8_t> room) {
    CONTEXT own{};
    own.ContextFlags = CONTEXT_CONTROL | CONTEXT_INTEGER;
    MEMORY_BASIC_INFORMATION stack{};
    if (GetThreadContext(thread.handle, &own) == 0 ||
        VirtualQuery(pointer_to(own.Rsp), &stack, sizeof stack) == 0) {
        return std::nullopt;
    }
    const bool is_plain = stack.State == MEM_COMMIT && stack.Protect == PAGE_READWRITE;
    const size_t size = is_plain ? address_of(stack.BaseAddress) + stack.RegionSize - own.Rsp : 0;
    room = room.first(std::min(room.size(), size));
    return Look{unwind::Registers::from(unwind::SavedRegisters{
                    own.R8, own.R9, own.R10, own.R11, own.R12, own.R13, own.R14, own.R15, own.Rdi,
                    own.Rsi, own.Rbp, own.Rbx, own.Rdx, own.Rax, own.Rcx, own.Rsp, own.Rip}),
                {own.Rsp, room.first(read_process_memory(GetCurrentProcess(), own.Rsp, room))},
                place_of(own.Rip)};
}

void Interrupter::Turn::resume(const ThreadHandle& thread) {
    ResumeThread(thread.handle);
}

Look::Place Interrupter::Turn::place_of(Address pc) {
    constexpr Address kBeforeCall = 8;
    constexpr Address kAlignment = 16;
    if (std::ranges::any_of(g_waits, [&](Address stub) {
            return pc > stub + kBeforeCall && pc < stub + kStubSize;
        })) {
        return Look::Wait;
    }
    std::array<uint32_t, 3 * kAlignment / 4> code{};
    const Address first = pc / kAlignment * kAlignment - 2 * kAlignment;
    SelfMemory().read(first, code.data(), sizeof code);
    for (Address stub = first; stub + kBeforeCall < pc; stub += kAlignment) {
        if (code[(stub - first) / 4] == kStubStart && pc <= stub + kStubSize) {
            return Look::SystemCall;
        }
    }
    return Look::UserMode;
}

} // namespace clrscope::agent
