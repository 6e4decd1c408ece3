#pragma once

#include "agent/libraries.h"
#include "agent/managed_code.h"
#include "agent/signal/context.h"
#include "agent/signal/sampler.h"
#include "agent/system/self_memory.h"
#include "base/cached_memory.h"
#include "wire/protocol.h"

namespace clrscope::agent {

// Finishes the walks that the signal handler could not. For each address that is new, it tells
// the client what code is there, and then teaches the handler its rule.
class Resolver {
public:
    Resolver(clr::ProfilerInfo runtime, RuleCache& rules, ByteWriter& out)
        : rules_(&rules), out_(&out), images_(live_), libraries_(live_),
          managed_(runtime, live_, images_, rules, out) {}

    explicit operator bool() const { return live_ && images_; }
    Memory& memory() { return live_; }
    ManagedCode& managed() { return managed_; }

    // Around each group of stacks, all taken before the call to begin_batch.
    void begin_batch();
    void end_batch();

    // True if the walk reached the root. `registers` is left at the last frame.
    bool finish(unwind::Registers& registers, const unwind::StackView& stack,
                unwind::Frames& frames, Context* context = nullptr);

    void describe(const Subject& subject);
    // Like an address on a stack, its code must not be unloaded meanwhile.
    void describe_code(Address address);

private:
    void forget_unloaded_images();
    unwind::Rule rule_for(const unwind::Registers& frame, const unwind::StackView& stack);
    Resolved resolve(const unwind::Registers& frame, const unwind::StackView& stack);
    Resolved resolve_native(const Libraries::Found& found, const unwind::Registers& frame,
                            const unwind::StackView& stack);

    RuleCache* rules_;
    ByteWriter* out_;
    SelfMemory live_;
    CachedMemory images_; // loaded images do not change until they are unloaded
    Libraries libraries_;
    ManagedCode managed_;
    Stamp images_stamp_;
};

// Sends a stack whose frames the resolver has described.
inline void write_stack(ByteWriter& out, uint64_t thread, Nanos time, unsigned flags, Nanos cpu,
                        const unwind::Frames& frames) {
    wire::Message(out, wire::Type::Stack)
        .numbers(thread, time, flags, cpu)
        .blob(bytes_of_items(frames.space.first(frames.count)));
}

} // namespace clrscope::agent
