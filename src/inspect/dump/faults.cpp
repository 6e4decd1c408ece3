// Where a fault shows depends on who wrote the core and when: in the registers, in the kernel's
// signal frame, or only in the record that the runtime made of it.

#include "inspect/dump/inspector.h"
#include "process/stacks.h"
#include "symbols/disassembly.h"

#include <csignal>

namespace clrscope::inspect {
namespace {

using process::Access;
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

std::optional<Fault> in_signal_frame(Memory& memory, const Stack& frames, size_t index) {
    constexpr size_t kKernelContextSize = 304;
    constexpr greg_t kPageFault = 14;
    const Address context = frames[index].stack_pointer;
    const auto info = memory.get<siginfo_t>(context + kKernelContextSize);
    const auto saved = memory.get<mcontext_t>(context + offsetof(ucontext_t, uc_mcontext));
    if (!info || !saved || !is_fault(info->si_signo, info->si_code)) {
        return std::nullopt;
    }
    Fault fault = fault_of(info->si_signo, info->si_code, address_of(info->si_addr), index + 1);
    if (const auto error = static_cast<uint64_t>(saved->gregs[REG_ERR]);
        saved->gregs[REG_TRAPNO] == kPageFault) {
        fault.access = (error & 16U) != 0  ? Access::Execute
                       : (error & 2U) != 0 ? Access::Write
                                           : Access::Read;
    }
    return fault;
}

// It is a local variable of one of the runtime's frames above the faulting one.
std::optional<Fault> in_runtime_record(Memory& memory, const Stack& frames, size_t index) {
    struct Record {
        uint32_t code, flags;
        Address next, instruction;
        uint32_t count;
        uint64_t kind;
        Address address;
    };
    constexpr uint32_t kAccessViolation = 0xC0000005;
    constexpr uint32_t kStackOverflow = 0xC00000FD;
    constexpr Address kLargestFrame = 16'384;
    const Address start = frames[index].stack_pointer;
    const auto newest = std::span(frames).first(std::min(frames.size(), kDeepestHandler));
    for (Address at = start; at < std::min(frames[index + 1].stack_pointer, start + kLargestFrame);
         at += sizeof at) {
        const auto record = memory.get<Record>(at);
        if (!record || (record->code != kAccessViolation && record->code != kStackOverflow)) {
            continue;
        }
        // Right after a call, the frame was taken to be in that call.
        const auto frame = std::ranges::find_if(newest, [&](const process::Frame& each) {
            return each.address != 0 && record->instruction - each.address <= 1;
        });
        if (frame != newest.end()) {
            Fault fault = fault_of(SIGSEGV, SEGV_MAPERR, record->address,
                                   static_cast<size_t>(frame - newest.begin()));
            fault.is_overflow = record->code == kStackOverflow;
            fault.instruction = symbols::disassemble(memory, record->instruction)
                                    .value_or(symbols::Disassembled{})
                                    .text;
            return fault;
        }
    }
    return std::nullopt;
}

std::optional<Fault> find_fault(Inspector& inspector, const Stack& frames) {
    Memory& memory = inspector.dac.memory();
    for (size_t index = 0; index + 1 < std::min(frames.size(), kDeepestHandler); ++index) {
        if (auto fault = frames[index].name == process::kSignalFrame
                             ? in_signal_frame(memory, frames, index)
                         : inspector.code.is_in_runtime(frames[index].address)
                             ? in_runtime_record(memory, frames, index)
                             : std::nullopt) {
            return fault;
        }
        // One further down has been handled, since the program has run on.
        if (process::is_of_program(frames[index])) {
            break;
        }
    }
    const process::Cause& cause = inspector.dac.image().cause;
    return is_fault(cause.signal, cause.code) && !frames.empty()
               ? std::optional(fault_of(cause.signal, cause.code, cause.address, 0))
               : std::nullopt;
}

} // namespace

std::optional<Fault> read_fault(Inspector& inspector, const process::Thread& thread) {
    constexpr Address kNear = 8192;
    auto fault = find_fault(inspector, thread.frames);
    if (!fault) {
        return fault;
    }
    const process::Frame& frame = thread.frames[fault->frame];
    if (const auto instruction = symbols::disassemble(inspector.dac.memory(), frame.address);
        instruction && fault->instruction.empty()) {
        fault->instruction = instruction->text;
    }
    fault->is_overflow |=
        fault->address && *fault->address - frame.stack_pointer + kNear < 2 * kNear;
    return fault;
}

} // namespace clrscope::inspect
