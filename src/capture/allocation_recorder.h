#pragma once

#include "capture/note.h"

namespace clrscope::capture {

// The bytes that an allocation of `size` stands for, given how it was picked. Its mean over all
// that could have been picked is the truth, except for a tick.
uint64_t estimated_bytes(wire::Weighing weighing, uint64_t size, uint64_t amount);

// One process's objects and native blocks, and what becomes of them.
class AllocationRecorder {
public:
    AllocationRecorder(const ProcessContext& context, bool follows_objects)
        : context_(context), follows_objects_(follows_objects) {}

    void on_allocation(const Note& note, ByteReader& fields);
    void on_fate(const wire::BlockFate& fate);

private:
    struct Followed {
        profile::AllocationId id{};
        // The rest of a mapping of which a part is unmapped goes on as a new row.
        profile::ThreadId thread{};
        profile::StackId stack{};
        uint64_t size = 0;
    };

    ProcessContext context_;
    bool follows_objects_;
    absl::flat_hash_map<uint64_t, Followed> followed_; // by the agent's number
};

} // namespace clrscope::capture
