#pragma once

#include "capture/logical_stacks.h"
#include "capture/sampling.h"
#include "capture/scope_recorder.h"

#include <functional>

namespace clrscope::capture {

// Ties one process's stacks to their awaiters, their requests and their scopes.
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

    // From now on stacks have them.
    void expect_scopes() { scopes_.emplace(*parts_.builder, parts_.process); }
    ScopeRecorder* scopes() { return scopes_ ? &*scopes_ : nullptr; }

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

    profile::Context request_context_of(const LogicalStacks::Result& chain,
                                        const RawContext* context);
    profile::ScopeId scope_of(const RawContext* context);
    Known& known(const wire::RequestFacts& facts);
    profile::RequestId request_of(const wire::RequestFacts& facts);

    Parts parts_;
    LogicalStacks logical_;
    // By span, or else by start. Work can go on after its request has ended.
    absl::flat_hash_map<uint64_t, Known> recent_;
    absl::flat_hash_map<uint64_t, Known> older_;
    absl::flat_hash_map<std::tuple<profile::StackId, profile::StackId, profile::ScopeId>,
                        profile::StackId>
        variants_;
    std::optional<ScopeRecorder> scopes_;
    Nanos request_start_ = 0;
    profile::RequestId unread_ = profile::RequestId::None;
};

} // namespace clrscope::capture
