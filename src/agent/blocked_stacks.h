#pragma once

#include "agent/features/contexts.h"
#include "agent/resolver.h"
#include "agent/thread_table.h"

namespace clrscope::agent {

// Takes the stack of a thread that is blocked in the kernel, without waking or signalling it: the
// kernel tells where it stopped, and its CPU clock tells whether it stayed there during the copy.
class BlockedStacks {
public:
    // Without its context, which cannot be read during a GC, it is worth another look.
    enum class Result : uint8_t { Sent, SentWithoutContext, Running };

    BlockedStacks(Sampler& sampler, Resolver& resolver, ByteWriter& out, Contexts* contexts)
        : sampler_(&sampler), resolver_(&resolver), out_(&out), contexts_(contexts) {}

    // `clock` is the thread's CPU clock from just before. `copy_size` remembers, between calls
    // for one thread, how much stack was needed.
    Result send(const ThreadTable::Entry& thread, Nanos now, Nanos clock, uint32_t& copy_size);

private:
    bool send_context(int tid, Nanos clock, const unwind::Registers& position, size_t size);

    Sampler* sampler_;
    Resolver* resolver_;
    ByteWriter* out_;
    Contexts* contexts_; // null only if the sampler never has any
    Vec<uint8_t> copy_;
    Vec<Address> frames_;
};

} // namespace clrscope::agent
