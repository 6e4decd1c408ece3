#pragma once

#include "agent/resolver.h"
#include "agent/thread_table.h"

namespace clrscope::agent {

// Takes the stack of a thread that is blocked in the kernel, without waking or signalling it: the
// kernel tells where it stopped, and its CPU clock tells whether it stayed there during the copy.
class BlockedStacks {
public:
    enum class Result : uint8_t { Sent, Running };

    BlockedStacks(Sampler& sampler, Resolver& resolver, ByteWriter& out)
        : sampler_(&sampler), resolver_(&resolver), out_(&out) {}

    // `clock` is the thread's CPU clock from just before. `copy_size` remembers, between calls
    // for one thread, how much stack was needed.
    Result send(const ThreadTable::Entry& thread, Nanos now, Nanos clock, uint32_t& copy_size);

private:
    Sampler* sampler_;
    Resolver* resolver_;
    ByteWriter* out_;
    Vec<uint8_t> copy_;
    Vec<Address> frames_;
};

} // namespace clrscope::agent
