#include "clr/thread_context.h"
#include "inspect/runtime_facts.h"
#include "support/error.h"
#include "unwind/walk.h"

namespace clrscope::inspect {
namespace {

namespace abi = clr::dac;

Address method_at(Dac& dac, Address place, bool is_code) {
    return dac
        .get<Address>(is_code ? abi::kGetMethodDescFromIp : abi::kGetMethodDescFromFrame, place)
        .value_or(0);
}

Address end_of_stack(Dac& dac, const ManagedThread& thread, Address top) {
    constexpr Address kLargestStack = Address{64} << 20;
    constexpr Address kSignalStack = 65'536;
    Address base = 0;
    dac.sos().call(abi::kGetStackLimits, thread.address, &base, nullptr, nullptr);
    return base > top && base - top < kLargestStack ? base : top + kSignalStack;
}

void add_words(Dac& dac, Address top, Address end, std::vector<Address>& words) {
    for (Address at = (top - unwind::kRedZone) / sizeof(Address) * sizeof(Address); at < end;
         at += sizeof(Address)) {
        if (const auto word = dac.memory().get<Address>(at)) {
            words.push_back(*word);
        } else if (at > top) {
            break;
        }
    }
}

std::vector<WalkedFrame> newest_methods(Dac& dac, uint32_t os_id, size_t frames_sought) {
    std::vector<WalkedFrame> frames = newest_frames(dac, os_id, frames_sought);
    std::erase_if(frames,
                  [](const WalkedFrame& frame) { return !frame.is_code || frame.method == 0; });
    return frames;
}

// Between safe points the runtime does not know where the running method keeps its references. Nor
// does it know the callers' references that the runtime's own code holds in registers. A running
// handler has its locals in an older frame of the same method.
void guess_while_running(Dac& dac, const ManagedThread& thread, const user_regs_struct& stopped,
                         std::vector<Address>& words) {
    constexpr size_t kFramesSought = 64;
    const Address top = stack_pointer(stopped);
    const std::vector<WalkedFrame> frames = newest_methods(dac, thread.os_id, kFramesSought);
    const auto caller = std::find_if(frames.rbegin(), frames.rend(), [&](const WalkedFrame& frame) {
                            return frame.method == frames.front().method;
                        }).base();
    Address end = end_of_stack(dac, thread, top);
    if (caller != frames.end() && caller->stack_pointer > top) {
        end = std::min(end, caller->stack_pointer);
    }
    const auto registers = words_of(stopped);
    words.insert(words.end(), registers.begin(), registers.end());
    add_words(dac, top, end, words);
}

// The DAC's walk ends at a hijacked return address, and reports no error. The registers of the
// frames beyond it are saved no deeper than the newest frame or record.
void guess_while_hijacked(Dac& dac, const ManagedThread& thread, std::vector<Address>& words) {
    constexpr size_t kFramesSought = 4;
    const std::vector<WalkedFrame> frames = newest_methods(dac, thread.os_id, kFramesSought);
    const Address top = frames.empty()
                            ? thread.newest_record
                            : std::min(thread.newest_record, frames.front().stack_pointer);
    if (top != abi::ThreadData::kNoFrame) {
        add_words(dac, top, end_of_stack(dac, thread, top), words);
    }
}

std::vector<std::string> method_names(Dac& dac, uint32_t os_id) {
    constexpr size_t kMostFrames = 200;
    std::vector<std::string> names;
    for (const WalkedFrame& frame : newest_frames(dac, os_id, kMostFrames)) {
        std::string name = frame.method == 0 ? "" : dac.method_name(frame.method);
        if (!name.empty() && (names.empty() || names.back() != name)) {
            names.push_back(std::move(name));
        }
    }
    return names;
}

} // namespace

std::vector<WalkedFrame> newest_frames(Dac& dac, uint32_t os_id, size_t most) {
    constexpr uint32_t kAllKinds = 0xF;
    constexpr uint32_t kAskForRecord = 0xF0000000;
    void* task = nullptr;
    void* opened = nullptr;
    if (dac.process().call(abi::kGetTaskByOsThreadId, os_id, &task) != clr::kOk ||
        clr::OwnedComPointer(clr::ComPointer(task))
                .call(abi::kCreateStackWalk, kAllKinds, &opened) != clr::kOk) {
        return {};
    }
    const clr::OwnedComPointer walk{clr::ComPointer(opened)};
    std::vector<WalkedFrame> frames;
    do {
        abi::Context context{};
        uint32_t size = 0;
        if (walk.call(abi::kGetWalkContext, abi::Context::kControlAndIntegers,
                      uint32_t{sizeof context}, &size, &context) != clr::kOk) {
            break;
        }
        Address record = 0;
        walk.call(abi::kWalkRequest, kAskForRecord, 0U, nullptr, uint32_t{sizeof record}, &record);
        const bool is_code = record == 0;
        frames.push_back(
            {context.instruction, context.by_dwarf_number(unwind::kSp),
             context.by_dwarf_number(unwind::kFp), context.by_dwarf_number(unwind::kThird),
             method_at(dac, is_code ? context.instruction : record, is_code), is_code});
    } while (frames.size() < most && walk.call(abi::kNextFrame) == clr::kOk);
    return frames;
}

ThreadRoots read_thread_roots(Dac& dac, const ManagedThread& thread) {
    ThreadRoots roots;
    const user_regs_struct* registers = dac.image().registers_of(thread.os_id);
    if (thread.is_cooperative && !dac.image().is_at_safe_point()) {
        roots.is_complete = registers != nullptr;
        if (roots.is_complete) {
            guess_while_running(dac, thread, *registers, roots.guesses);
        }
    }
    if (thread.is_hijacked) {
        guess_while_hijacked(dac, thread, roots.guesses);
    }
    void* opened = nullptr;
    if (!clr::succeeded(dac.sos().call(abi::kGetStackReferences, thread.os_id, &opened))) {
        fail("it does not walk a thread's stack");
    }
    const clr::OwnedComPointer references{clr::ComPointer(opened)};
    for (const auto& reference : dac.drain<abi::StackReference>(references)) {
        if (reference.object != 0) {
            const Address method = method_at(
                dac, reference.source, reference.source_kind == abi::StackReference::kFromCode);
            roots.locals.push_back({reference.object,
                                    (reference.flags & abi::StackReference::kPinned) != 0,
                                    (reference.flags & abi::StackReference::kInterior) != 0,
                                    method == 0 ? "" : dac.method_name(method)});
        }
    }
    if (void* errors = nullptr; references.call(abi::kEnumerateErrors, &errors) == clr::kOk) {
        roots.is_complete &=
            dac.drain<abi::StackError>(clr::OwnedComPointer(clr::ComPointer(errors))).empty();
    }
    if (thread.is_finalizer) {
        roots.methods = method_names(dac, thread.os_id);
    }
    return roots;
}

} // namespace clrscope::inspect
