// Where a fault shows depends on who wrote the core and when: in the registers, or in the kernel's
// signal frame.

#include "base/signal_frame.h"
#include "inspect/dump/inspector.h"
#include "process/stacks.h"
#include "symbols/disassembly.h"

#include "support/text.h"
#include <csignal>

namespace clrscope::inspect {
namespace {

using process::Fault;
using process::Stack;

constexpr size_t kDeepestHandler = 200;

bool is_fault(int signal, int code) {
    return code > 0 &&
           (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE);
}

Fault fault_of(int signal, int code, Address address, size_t frame) {
    Fault fault;
    fault.signal = signal;
    fault.frame = frame;
    // For an address that no process can have, the processor does not tell it.
    if ((signal == SIGSEGV || signal == SIGBUS) && code != SI_KERNEL) {
        fault.address = address;
    }
    return fault;
}

std::vector<process::Register> named_registers(const unwind::Registers& registers) {
    static const auto kNames = split("rax rdx rcx rbx rsi rdi rbp rsp", ' ');
    std::vector<process::Register> all;
    all.reserve(unwind::kRegisterCount);
    for (uint8_t number = 0; number < unwind::kRegisterCount; ++number) {
        all.push_back({kIsArm64 ? (number == unwind::kSp ? "sp" : fmt::format("x{}", number))
                       : number < kNames.size() ? kNames[number]
                                                : fmt::format("r{}", number),
                       registers.values[number]});
    }
    all.push_back({kIsArm64 ? "pc" : "rip", registers.pc});
    return all;
}

std::optional<Fault> in_signal_frame(Memory& memory, const Stack& frames, size_t index) {
    const Address start = frames[index].stack_pointer;
    const auto info = memory.get<siginfo_t>(start + kInfoOfSignal);
    const auto saved =
        memory.get<mcontext_t>(start + kContextOfSignal + offsetof(ucontext_t, uc_mcontext));
    if (!info || !saved || !is_fault(info->si_signo, info->si_code)) {
        return std::nullopt;
    }
    Fault fault = fault_of(info->si_signo, info->si_code, address_of(info->si_addr), index + 1);
    if (const MemoryAccess access = faulting_access(*saved); access != MemoryAccess::Unknown) {
        fault.access = access;
    }
    if (const auto registers = memory.get<unwind::SavedRegisters>(start + kContextOfSignal +
                                                                  unwind::kSavedRegistersAt)) {
        fault.registers = named_registers(unwind::Registers::from(*registers));
    }
    return fault;
}

std::optional<Fault> find_fault(Inspector& inspector, const Stack& frames) {
    Memory& memory = inspector.dac.memory();
    for (size_t index = 0; index + 1 < std::min(frames.size(), kDeepestHandler); ++index) {
        if (auto fault = frames[index].name == process::kSignalFrame
                             ? in_signal_frame(memory, frames, index)
                             : std::nullopt) {
            return fault;
        }
        // One further down has been handled, since the program has run on.
        if (process::is_of_program(frames[index])) {
            break;
        }
    }
    const process::Cause& cause = inspector.dac.image().cause;
    const user_regs_struct* registers = inspector.dac.image().registers_of(cause.thread);
    if (!is_fault(cause.signal, cause.code) || frames.empty() || registers == nullptr) {
        return std::nullopt;
    }
    Fault fault = fault_of(cause.signal, cause.code, cause.address, 0);
    fault.access = cause.access;
    fault.registers = named_registers(unwind::Registers::from(*registers));
    return fault;
}

} // namespace

std::optional<Fault> read_fault(Inspector& inspector, const process::Thread& thread) {
    constexpr Address kNear = 8192;
    auto fault = find_fault(inspector, thread.frames);
    if (!fault) {
        return fault;
    }
    const process::Frame& frame = thread.frames[fault->frame];
    if (const auto instruction = symbols::disassemble(inspector.dac.memory(), frame.address)) {
        fault->instruction = instruction->text;
    }
    fault->is_overflow =
        fault->address && *fault->address - frame.stack_pointer + kNear < 2 * kNear;
    return fault;
}

} // namespace clrscope::inspect
