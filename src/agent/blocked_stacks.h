#pragma once

#include "agent/features/contexts.h"
#include "agent/resolver.h"
#include "agent/thread_table.h"

namespace clrscope::agent {

// Takes the stack of a thread that is blocked in the kernel, without waking it. Linux tells where
// it stopped, and its CPU clock tells whether it stayed there during the copy. On Windows it is
// suspended for the copy.
class BlockedStacks {
public:
    // Without its context, which cannot be read during a GC, it is worth another look.
    enum class Result : uint8_t { Sent, SentWithoutContext, Running };

    BlockedStacks(Sampler& sampler, Resolver& resolver, ByteWriter& out, Contexts* contexts)
        : sampler_(&sampler), resolver_(&resolver), out_(&out), contexts_(contexts) {}

    // A thread's CPU clock, or zero if it has exited. It changes whenever the thread has moved on,
    // also where it is not exact.
    static Nanos progress_of(const ThreadTable::Entry& thread);
    static bool is_progress_exact();

    // `clock` is the thread's progress from just before. `copy_size` remembers, between calls
    // for one thread, how much stack was needed.
    Result send(const ThreadTable::Entry& thread, Nanos now, Nanos clock, uint32_t& copy_size);

private:
    Result send_walked(const ThreadTable::Entry& thread, Nanos now, Nanos clock,
                       const unwind::Registers& position, const unwind::StackView& stack,
                       const unwind::Frames& frames, bool whole);
    bool send_context(const ThreadTable::Entry& thread, Nanos clock,
                      const unwind::Registers& position, const unwind::StackView& stack);

    Sampler* sampler_;
    Resolver* resolver_;
    ByteWriter* out_;
    Contexts* contexts_; // null only if the sampler never has any
    Vec<uint8_t> copy_;
    Vec<Address> frames_;
};

} // namespace clrscope::agent
