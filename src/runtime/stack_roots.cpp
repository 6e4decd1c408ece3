#include "runtime/facts.h"
#include "support/error.h"
#include "unwind/walk.h"

namespace clrscope::runtime {
namespace {

Address end_of_stack(Dac& dac, const ManagedThread& thread, Address top) {
    constexpr Address kLargestStack = Address{64} << 20;
    constexpr Address kSignalStack = 65'536;
    const Address base = dac.stack_base(thread.address);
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
    std::vector<WalkedFrame> frames = dac.newest_frames(os_id, frames_sought);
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

// The registers of older frames are saved no deeper than the newest frame or record.
Range stack_in_use(Dac& dac, const ManagedThread& thread) {
    constexpr size_t kFramesSought = 4;
    const std::vector<WalkedFrame> frames = newest_methods(dac, thread.os_id, kFramesSought);
    const Address top = frames.empty()
                            ? thread.newest_record
                            : std::min(thread.newest_record, frames.front().stack_pointer);
    return top == abi::ThreadData::kNoFrame ? Range{} : Range{top, end_of_stack(dac, thread, top)};
}

// The record of a dispatch is on the stack for longer than it has an exception.
bool dispatches_exception(Dac& dac, const ManagedThread& thread, Range stack) {
    bool has_record = false;
    dac.flush();
    dac.on_read = [&](Address address, std::span<uint8_t>) {
        has_record = has_record || stack.contains(address);
    };
    const bool has_exception = dac.has_exception_in_flight(thread.os_id);
    dac.on_read = nullptr;
    return has_exception || has_record;
}

// The part of a stack whose references the DAC would leave out, with no error.
struct UnlistedStack {
    Range range;
    bool is_whole = false;
};

UnlistedStack unlisted_stack(Dac& dac, const ManagedThread& thread) {
    const bool can_be_confused = dac.image().traits().dac_confuses_addresses;
    if (!can_be_confused && !thread.is_hijacked) {
        return {};
    }
    const Range stack = stack_in_use(dac, thread);
    if (can_be_confused && !Dac::reserve_stack(stack) && dispatches_exception(dac, thread, stack)) {
        return {stack, true};
    }
    // The DAC's walk ends at a hijacked return address.
    return {thread.is_hijacked ? stack : Range{}};
}

void add_locals(Dac& dac, const ManagedThread& thread, ThreadRoots& roots) {
    for (const auto& reference : dac.stack_references(thread.os_id, &roots.is_complete)) {
        if (reference.object != 0) {
            const auto method = reference.source_kind == abi::StackReference::kFromCode
                                    ? dac.method_at(reference.source)
                                    : dac.method_of_record(reference.source);
            roots.locals.push_back({reference.object,
                                    (reference.flags & abi::StackReference::kPinned) != 0,
                                    (reference.flags & abi::StackReference::kInterior) != 0,
                                    method ? dac.method_name(*method) : ""});
        }
    }
}

std::vector<std::string> method_names(Dac& dac, uint32_t os_id) {
    constexpr size_t kMostFrames = 200;
    std::vector<std::string> names;
    for (const WalkedFrame& frame : dac.newest_frames(os_id, kMostFrames)) {
        std::string name = frame.method == 0 ? "" : dac.method_name(frame.method);
        if (!name.empty() && (names.empty() || names.back() != name)) {
            names.push_back(std::move(name));
        }
    }
    return names;
}

} // namespace

std::vector<abi::StackReference> read_stack_references(Dac& dac, const ManagedThread* thread) {
    if (thread == nullptr) {
        return {};
    }
    if (unlisted_stack(dac, *thread).is_whole) {
        fail("it cannot list the locals of a throwing thread whose stack has the same addresses as "
             "clrscope's own memory");
    }
    return dac.stack_references(thread->os_id);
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
    const auto [unlisted, is_whole] = unlisted_stack(dac, thread);
    if (unlisted.end != 0) {
        add_words(dac, unlisted.start, unlisted.end, roots.guesses);
    }
    if (!is_whole) {
        add_locals(dac, thread, roots);
    }
    if (thread.is_finalizer) {
        roots.methods = method_names(dac, thread.os_id);
    }
    return roots;
}

} // namespace clrscope::runtime
