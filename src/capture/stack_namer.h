#pragma once

#include "capture/code_recorder.h"
#include "capture/context_recorder.h"
#include "capture/native_run.h"
#include "capture/sampling.h"

#include <absl/container/btree_map.h>

namespace clrscope::capture {

// Turns one process's raw stacks and classes into stacks and locations of the recording.
class StackNamer {
public:
    struct Raw {
        Bytes addresses; // as on the wire
        bool truncated = false;
        const RawContext* context = nullptr;
    };
    struct Type {
        profile::LocationId location{};
        symbols::Allocates made_as = symbols::Anything;
        uint64_t id = 0;
    };

    StackNamer(RecordingBuilder& builder, symbols::SymbolStore& store, os::FileRoot root,
               const Sampling& sampling)
        : builder_(&builder), code_(store, std::move(root), sampling.stores_code()),
          machine_code_(builder, code_), enables_event_sources_(sampling.enables_event_sources()) {}
    StackNamer(const StackNamer&) = delete;
    StackNamer& operator=(const StackNamer&) = delete;

    void learn(wire::Type type, ByteReader& fields);
    const symbols::CodeMap& code() const { return code_; }

    // From now on stacks can have their contexts.
    void follow(ContextRecorder::Parts parts) {
        parts.code = &code_;
        contexts_ = std::make_unique<ContextRecorder>(parts);
    }
    ContextRecorder* contexts() { return contexts_.get(); }

    struct Named {
        profile::StackId physical = profile::StackId::Empty;
        profile::StackId with_context = profile::StackId::Empty;
    };
    using Label = std::optional<profile::LocationId>; // a last frame

    enum class State : uint8_t { Blocked, Running, Collecting };
    Named sampled(const Raw& raw, State state, bool wants_context);
    // These are for notes, whose stacks recur far more often than those of samples.
    profile::StackId whole(const Raw& raw) { return remembered(raw, Leaf::Keep, {}); }
    // Without the runtime's frames under the last managed one, which has called it to allocate
    // `what`.
    profile::StackId managed_part(const Raw& raw, symbols::Allocates what) {
        return remembered(raw, Leaf::Drop, {.allocates = what});
    }
    Named of_program(const Raw& raw, symbols::Allocates what, Label label) {
        return of_note(raw, Leaf::Drop, {.allocates = what}, label);
    }
    Named of_allocation(const Raw& raw, const Type& type) {
        return of_note(raw, Leaf::Drop, {0, type.id, type.made_as}, type.location);
    }
    // Likewise, and without the managed code that dispatches an exception.
    Named thrower(const Raw& raw, Label label) {
        return of_note(raw, Leaf::DropDispatch, {}, label);
    }
    // Likewise, and without the managed code that writes its event.
    profile::StackId of_operation(const Raw& raw, profile::LocationId label) {
        return of_note(raw, Leaf::DropTracing, {}, label).with_context;
    }
    Type type(uint64_t id);
    // Whether one of its innermost frames has a name with this start.
    bool ends_in(const Raw& raw, std::string_view start);

private:
    // What to do about the native frames at the leaf.
    enum class Leaf : uint8_t { Keep, Explain, MarkAsGc, Drop, DropDispatch, DropTracing };
    struct Entry {
        profile::LocationId location{};
        LogicalStacks::Left left;
    };
    struct Known {
        profile::LocationId location{};
        bool managed = false; // stubs too
        bool dispatches = false;
        symbols::Callee as_callee;
        LogicalStacks::Left left;
        symbols::Role role;
        const std::string* compilation = nullptr;
        CodeRecorder::Version* version = nullptr;
        // If it works for the events that clrscope has asked for: up to there, with its marker.
        std::optional<Entry> until_agent = {};
        bool is_tracing_itself = false; // and not by what is inlined or has left
        bool serves_listener = false;   // of the program, which may have asked for them too
    };
    struct NoteStack {
        profile::StackId physical = profile::StackId::Empty;
        std::vector<profile::LocationId> locations;
        std::vector<LogicalStacks::Left> left;
    };
    struct AgentFrames;
    using Call = std::pair<Address, symbols::Callee>;

    // Valid until the next call.
    const Known& locate(Address address, const symbols::Callee& callee);
    profile::LocationId location_of(const symbols::Location& location);
    Entry agent_entry();
    void note_tracing(symbols::Location location, Known& known);
    // What has left the stack under a managed frame, and then a marker for what it has called.
    LogicalStacks::Left with_marker(LogicalStacks::Left left, const std::string& marker);
    // These work on the stack that is being named, which has its innermost frame first.
    void add_frame(profile::LocationId location, LogicalStacks::Left left = {});
    // The entry takes the place of this many frames.
    void replace_innermost(size_t count, const Entry& entry);
    void mark_agent_frames(const AgentFrames& frames, bool drops);
    std::string marker_of(const NativeRun& run, Leaf leaf, bool explains,
                          const symbols::Role* caller) const;
    profile::StackId finish_stack(bool is_truncated);
    // `last` is what the innermost frame has called.
    profile::StackId stack(const Raw& raw, Leaf leaf, const symbols::Callee& last);
    profile::StackId remembered(const Raw& raw, Leaf leaf, const symbols::Callee& last);
    Named of_note(const Raw& raw, Leaf leaf, const symbols::Callee& last, Label label);
    void forget_stacks();
    // Of the stack that was named last.
    profile::StackId with_context(profile::StackId physical, const Raw& raw,
                                  bool is_blocked = false);

    RecordingBuilder* builder_;
    symbols::CodeMap code_;
    CodeRecorder machine_code_;
    bool enables_event_sources_;
    std::unique_ptr<ContextRecorder> contexts_;
    absl::flat_hash_map<Call, Known> known_;
    absl::btree_multimap<Address, symbols::Callee> known_in_order_;
    absl::flat_hash_map<uint64_t, profile::StackId> stacks_; // by a hash of the addresses
    absl::flat_hash_map<uint64_t, NoteStack> notes_;         // likewise, with contexts
    size_t frames_in_notes_ = 0;
    absl::flat_hash_map<uint64_t, Type> types_;
    // Of the stack that was named last, one for each of its addresses and markers.
    std::vector<profile::LocationId> locations_;
    std::vector<LogicalStacks::Left> left_;
    std::set<std::vector<profile::LocationId>> left_lists_;
    std::set<std::string> compilations_;
    absl::flat_hash_map<std::string, profile::LocationId> markers_;
};

} // namespace clrscope::capture
