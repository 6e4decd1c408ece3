// A stack is unwound by tables, native and managed frames alike. The runtime's own walk adds the
// methods that have no managed code, and shows where to go on after a break.

#include "process/stacks.h"
#include "base/system.h"
#include "clr/bcl/thread_pool.h"
#include "inspect/dump/inspector.h"
#include "os/threads.h"
#include "unwind/x64/windows_walk.h"

namespace clrscope::inspect {
namespace {

using process::Frame;
using process::FrameKind;
using unwind::Registers;
using unwind::Rule;

// A stack of 8 MB has at most half as many.
constexpr size_t kMostFrames = 1'000'000;
// The runtime's walk is slow, and the top of an overflowed stack is what matters.
constexpr size_t kMostWalked = 4096;

Frame marker(std::string_view name) {
    Frame frame;
    frame.name = name;
    return frame;
}

class Unwinder {
public:
    Unwinder(Inspector& inspector, uint32_t os_id)
        : memory_(&inspector.dac.memory()), inspector_(&inspector),
          managed_(inspector.known.managed_thread(os_id)) {}

    // If set, it gets the registers of each frame.
    FrameRegisters* seen = nullptr;

    // From these registers on. False if it breaks off.
    bool unwind(Registers registers, process::Stack& frames) {
        if (inspector_->dac.image().is_of_windows()) {
            return unwind_windows(registers, frames);
        }
        Address return_slot = 0;
        while (frames.size() < kMostFrames) {
            inspector_->dac.beat();
            Code& code = inspector_->code;
            Rule rule = code.rule_at(registers.place(), !registers.after_call);
            if (registers.after_call && rule.kind != Rule::Kind::Signal &&
                !follows_call(registers.pc)) {
                if (!undo_hijack(registers, return_slot)) {
                    return false;
                }
                continue;
            }
            const Address address = registers.place();
            if (rule.kind == Rule::Kind::Unknown && !registers.after_call) {
                rule = unwind::stub_rule(*memory_, registers, view(registers.sp(), false));
            }
            add(rule.kind == Rule::Kind::Signal ? marker(process::kSignalFrame)
                                                : code.frame_at(address),
                registers, frames);
            if (rule.kind == Rule::Kind::Root) {
                return true;
            }
            if (!step(rule, registers)) {
                return false;
            }
            return_slot = registers.sp() + static_cast<uint64_t>(rule.return_offset());
            if (rule.returns_to_fault() && code.is_in_runtime(address)) {
                return_to_fault(registers, frames);
            }
        }
        return false;
    }

private:
    void add(Frame frame, const Registers& registers, process::Stack& frames) const {
        frame.stack_pointer = registers.sp();
        frames.push_back(std::move(frame));
        if (seen != nullptr) {
            seen->emplace(std::pair(registers.sp(), registers.place()), registers);
        }
    }

    bool unwind_windows(const Registers& first, process::Stack& frames) {
        return unwind::x64::walk_windows_stack(*memory_, first, [&](const Registers& registers) {
            inspector_->dac.beat();
            add(inspector_->code.frame_at(registers.place()), registers, frames);
            return inspector_->code.tables_at(registers.place());
        });
    }

    // Code that is not in the core gets the benefit of the doubt.
    bool follows_call(Address address) {
        return unwind::follows_call(*memory_, address) ||
               (!memory_->get<uint64_t>(address - sizeof address) &&
                inspector_->code.library_at(address) != nullptr);
    }

    bool step(const Rule& rule, Registers& registers) {
        return unwind::step(rule, registers, view(registers.sp(), false)) ||
               (rule.kind > Rule::Kind::Root &&
                unwind::step(rule, registers, view(registers.sp(), true)));
    }

    // The runtime leaves a signal's stack to handle a fault, under a frame that returns to the
    // faulting instruction. After an overflow that is on yet another stack. The handler's first
    // frames still point to the kernel's record, which has every register.
    void return_to_fault(Registers& registers, process::Stack& frames) {
        constexpr size_t kHandlerFrames = 4;
        constexpr Address kFarthest = 16'384;
        const Address end = frames.back().stack_pointer;
        const Address start =
            frames[frames.size() - std::min(frames.size(), kHandlerFrames)].stack_pointer;
        for (Address at = std::max(start, end - kFarthest); at < end; at += sizeof at) {
            const Address context = memory_->get<Address>(at).value_or(0);
            const auto saved =
                memory_->get<unwind::SavedRegisters>(context + unwind::kSavedRegistersAt);
            if (saved && saved->back() == registers.pc &&
                is_signal_frame(context - kContextOfSignal)) {
                frames.push_back(marker(process::kSignalFrame));
                frames.back().stack_pointer = context - kContextOfSignal;
                registers = Registers::from(*saved);
                return;
            }
        }
    }

    // On arm64 the handler's return address is no part of it.
    bool is_signal_frame(Address start) {
        if (kIsArm64) {
            const auto info = memory_->get<siginfo_t>(start + kInfoOfSignal);
            return info && formats::is_fatal(info->si_signo) && info->si_code > 0;
        }
        const Address restorer = memory_->get<Address>(start - sizeof start).value_or(0);
        return inspector_->code.rule_at(restorer, false).kind == Rule::Kind::Signal;
    }

    // To stop a thread the runtime puts its own code in place of a return address, and keeps the
    // real one before the address of that slot.
    bool undo_hijack(Registers& registers, Address slot) {
        constexpr Address kThreadSize = 4096;
        for (Address at = 0; managed_ != nullptr && at < kThreadSize &&
                             inspector_->code.is_in_runtime(registers.pc);
             at += sizeof at) {
            const auto pair = memory_->get<std::array<Address, 2>>(managed_->address + at);
            if (pair && (*pair)[1] == slot && unwind::follows_call(*memory_, (*pair)[0])) {
                registers.pc = (*pair)[0];
                return true;
            }
        }
        return false;
    }

    // Only a frame with a large stackalloc needs `is_wide`. An overflow leaves the pointer in pages
    // that are not there.
    unwind::StackView view(Address sp, bool is_wide) {
        constexpr size_t kUsual = size_t{64} << 10U;
        constexpr size_t kWidest = size_t{16} << 20U;
        if (is_wide || sp < low_ || sp + kUsual / 4 > asked_end_) {
            low_ = sp - unwind::kRedZone;
            bytes_.resize(is_wide ? kWidest : kUsual);
            asked_end_ = low_ + bytes_.size();
            while (low_ < asked_end_ && !memory_->get<uint8_t>(low_)) {
                low_ = (low_ / kSmallestPage + 1) * kSmallestPage;
            }
            bytes_.resize(inspector_->dac.image().memory->read_some(low_, bytes_));
        }
        return {low_, bytes_};
    }

    Memory* memory_;
    Inspector* inspector_;
    const ManagedThread* managed_;
    Address low_ = 0;
    Address asked_end_ = 0;
    std::vector<uint8_t> bytes_;
};

// A record stands for a call into the runtime or a library, made by the next managed frame.
void add_called_methods(Inspector& inspector, const std::vector<WalkedFrame>& walked,
                        process::Stack& frames) {
    Address called = 0;
    for (const WalkedFrame& each : walked) {
        if (!each.is_code) {
            called = each.method != 0 ? each.method : called;
            continue;
        }
        // On arm64 a function without a frame has its caller's stack pointer.
        const auto caller =
            each.method == 0 || called == 0 || called == each.method
                ? frames.rend()
                : std::find_if(frames.rbegin(), frames.rend(), [&](const Frame& frame) {
                      return frame.stack_pointer == each.stack_pointer &&
                             frame.kind != FrameKind::Marker;
                  });
        if (caller != frames.rend()) {
            Frame frame = inspector.code.frame_of_method(called);
            frame.stack_pointer = each.stack_pointer;
            frames.insert(caller.base() - 1, std::move(frame));
        }
        called = each.method != 0 ? 0 : called;
    }
}

Registers registers_of(Inspector& inspector, const WalkedFrame& walked) {
    // Calls keep these: rbx, rbp and r12 to r15, on Windows also rsi and rdi, or x19 to x29.
    constexpr uint32_t kKept = kIsArm64 ? 0x3FF80000 : kIsWindows ? 0xF078 : 0xF048;
    constexpr uint32_t kPointers = 1U << unwind::kSp | 1U << unwind::kFp;
    return {walked.instruction, walked.registers, kPointers | (walked.lacks_registers ? 0 : kKept),
            unwind::follows_call(inspector.dac.memory(), walked.instruction)};
}

} // namespace

FrameRegisters read_frame_registers(Inspector& inspector, uint32_t os_id) {
    FrameRegisters all;
    if (const user_regs_struct* registers = inspector.dac.image().registers_of(os_id)) {
        Unwinder unwinder(inspector, os_id);
        unwinder.seen = &all;
        process::Stack frames;
        unwinder.unwind(Registers::from(*registers), frames);
    }
    for (const WalkedFrame& each : inspector.dac.newest_frames(os_id, kMostWalked)) {
        if (!each.is_code) {
            continue;
        }
        const Registers theirs = registers_of(inspector, each);
        Registers& own = all.try_emplace({theirs.sp(), theirs.place()}, theirs).first->second;
        const bool agrees = kIsArm64 || !own.has(unwind::kThird) ||
                            own.values[unwind::kThird] == theirs.values[unwind::kThird];
        for (uint8_t number = 0; agrees && number < unwind::kRegisterCount; ++number) {
            if (theirs.has(number) && !own.has(number)) {
                own.set(number, theirs.values[number]);
            }
        }
    }
    return all;
}

process::Thread with_stack(Inspector& inspector, process::Thread thread) {
    const uint32_t os_id = thread.os_id;
    Unwinder unwinder(inspector, os_id);
    if (const user_regs_struct* registers = inspector.dac.image().registers_of(os_id)) {
        const os::SystemCall call = os::system_call_of(inspector.dac.memory(), *registers);
        thread.is_blocked = call.is_asleep;
        thread.is_whole =
            unwinder.unwind(Registers::from(*registers), thread.frames) || call.is_newborn;
    }
    const auto walked = inspector.known.managed_thread(os_id) != nullptr
                            ? inspector.dac.newest_frames(os_id, kMostWalked)
                            : std::vector<WalkedFrame>();
    bool is_at_root = thread.is_whole;
    for (const WalkedFrame& each : walked) {
        if (is_at_root) {
            break;
        }
        // A signal's handler has a stack of its own, anywhere.
        const auto newest = std::ranges::find(thread.frames.rbegin(), thread.frames.rend(),
                                              FrameKind::Managed, &Frame::kind);
        if (!each.is_code || each.method == 0 ||
            (newest != thread.frames.rend() && each.stack_pointer <= newest->stack_pointer)) {
            continue;
        }
        Registers registers = registers_of(inspector, each);
        registers.set(unwind::kThird, each.registers[unwind::kThird]);
        thread.frames.push_back(marker(process::kMissingFrames));
        is_at_root = unwinder.unwind(registers, thread.frames);
    }
    if (!is_at_root) {
        thread.frames.push_back(marker(process::kMissingFrames));
    }
    add_called_methods(inspector, walked, thread.frames);
    inspector.calls.place(thread.frames);
    const auto lasting = process::lasting_frames(thread);
    thread.is_in_runtime = std::any_of(
        lasting.begin(), std::ranges::find(lasting, FrameKind::Managed, &Frame::kind),
        [&](const Frame& frame) { return inspector.code.is_in_runtime(frame.address); });
    thread.is_pool_worker = process::has_frame(thread.frames, bcl::kWorkerStart);
    return thread;
}

} // namespace clrscope::inspect
