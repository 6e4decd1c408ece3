#pragma once

#include "capture/context_recorder.h"

#include <absl/container/btree_set.h>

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
    };

    StackNamer(RecordingBuilder& builder, symbols::SymbolStore& store, FileRoot root)
        : builder_(&builder), code_(store, std::move(root)) {}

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

    Named sampled(const Raw& raw, bool in_gc, bool wants_context);
    // These are for notes, whose stacks recur far more often than those of samples.
    profile::StackId whole(const Raw& raw) { return remembered(raw, Leaf::Keep, symbols::Nothing); }
    // Without the runtime's frames under the last managed one, which has called it to allocate
    // `what`.
    profile::StackId managed_part(const Raw& raw, symbols::Allocates what) {
        return remembered(raw, Leaf::Drop, what);
    }
    Named of_program(const Raw& raw, symbols::Allocates what, Label label) {
        return of_note(raw, Leaf::Drop, what, label);
    }
    // Likewise, and without the managed code that dispatches an exception.
    Named thrower(const Raw& raw, Label label) {
        return of_note(raw, Leaf::DropDispatch, symbols::Nothing, label);
    }
    Type type(uint64_t id);
    // Whether one of its innermost frames has a name with this start.
    bool ends_in(const Raw& raw, std::string_view start);

private:
    // What to do about the native frames at the leaf.
    enum class Leaf : uint8_t { Keep, MarkAsGc, Drop, DropDispatch };
    struct Known {
        profile::LocationId location{};
        bool stub = false;
        bool managed = false; // stubs too
        bool callee_known = false;
        bool dispatches = false;
    };

    Known locate(Address address, const symbols::Callee& callee);
    profile::StackId stack(const Raw& raw, Leaf leaf, symbols::Allocates what);
    profile::StackId remembered(const Raw& raw, Leaf leaf, symbols::Allocates what);
    Named of_note(const Raw& raw, Leaf leaf, symbols::Allocates what, Label label);
    // Of the stack that was named last.
    profile::StackId with_context(profile::StackId physical, const Raw& raw);

    RecordingBuilder* builder_;
    symbols::CodeMap code_;
    std::unique_ptr<ContextRecorder> contexts_;
    absl::flat_hash_map<Address, Known> known_;
    absl::btree_set<Address> known_in_order_;
    absl::flat_hash_map<uint64_t, profile::StackId> stacks_; // by a hash of the addresses
    absl::flat_hash_map<uint64_t, Type> types_;
    std::vector<profile::LocationId> locations_;
};

} // namespace clrscope::capture
