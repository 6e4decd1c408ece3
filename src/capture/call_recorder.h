#pragma once

#include "capture/note.h"

namespace clrscope::capture {

// The counts and times of one process's hooked methods.
class CallRecorder {
public:
    CallRecorder(const ProcessContext& context, profile::ProcessId process)
        : context_(context), process_(process) {}

    void on_hook(ByteReader& fields);
    void on_hooking(ByteReader& fields);
    void on_calls(const Note& note, ByteReader& fields);
    void on_times(const Note& note);

private:
    profile::LocationId location_of(uint64_t hook);

    ProcessContext context_;
    profile::ProcessId process_;
    profile::Hooking written_;
    absl::flat_hash_map<uint64_t, symbols::Function> hooks_;
    std::vector<uint64_t> maybe_inlined_;
    absl::flat_hash_map<uint64_t, profile::LocationId> locations_; // of those that were called
    // For each thread, by node.
    absl::flat_hash_map<profile::ThreadId, absl::flat_hash_map<uint64_t, profile::StackId>> stacks_;
};

} // namespace clrscope::capture
