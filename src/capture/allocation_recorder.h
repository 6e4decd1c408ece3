#pragma once

#include "capture/note.h"

namespace clrscope::capture {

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
    uint64_t ticks_ = 0;
    absl::flat_hash_map<uint64_t, Followed> followed_; // by the agent's number
};

} // namespace clrscope::capture
