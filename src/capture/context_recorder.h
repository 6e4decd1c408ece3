#pragma once

#include "capture/logical_stacks.h"
#include "capture/sampling.h"

#include <functional>

namespace clrscope::capture {

// Ties one process's stacks to their awaiters and their requests.
class ContextRecorder {
public:
    struct Parts {
        RecordingBuilder* builder;
        symbols::CodeMap* code;
        const Sampling* sampling;
        profile::ProcessId process;
        std::function<Nanos(Nanos)> local_time;
    };

    explicit ContextRecorder(const Parts& parts)
        : parts_(parts), logical_(*parts.builder, *parts.code) {}

    void meet(profile::LocationId id, const symbols::Location& location) {
        logical_.meet(id, location);
    }
    void forget(Address start, Address end) { logical_.forget(start, end); }
    // `stack` is that of the frames.
    profile::StackId with_context(profile::StackId stack, const LogicalStacks::Frames& frames,
                                  bool is_blocked);
    // Of the request of the last stack, or zero.
    Nanos request_start() const { return request_start_; }
    void on_request_end(const RawContext& context, ByteReader& fields);
    void on_queued(ByteReader& fields);
    void on_await(profile::ThreadId thread, const RawContext& raw, ByteReader& fields);

private:
    struct Known {
        profile::RequestId id = profile::RequestId::None;
        profile::Request row;
        bool is_named = false;
        bool is_name_written = false;
    };

    profile::Context context_of(const LogicalStacks::Result& chain, const RawContext* context);
    Known& known(const wire::RequestFacts& facts);
    profile::RequestId request_of(const wire::RequestFacts& facts);

    Parts parts_;
    LogicalStacks logical_;
    // By span, or else by start. Work can go on after its request has ended.
    absl::flat_hash_map<uint64_t, Known> recent_;
    absl::flat_hash_map<uint64_t, Known> older_;
    absl::flat_hash_map<std::pair<profile::StackId, profile::StackId>, profile::StackId> variants_;
    Nanos request_start_ = 0;
    profile::RequestId unread_ = profile::RequestId::None;
};

} // namespace clrscope::capture
