#pragma once

#include "capture/recording_builder.h"
#include "symbols/code_map.h"

#include <absl/container/btree_set.h>

namespace clrscope::capture {

// Turns one process's raw stacks and classes into stacks and locations of the recording.
class StackNamer {
public:
    struct Raw {
        Bytes addresses; // as on the wire
        bool truncated = false;
    };
    struct Type {
        profile::LocationId location{};
        symbols::Allocates made_as = symbols::Anything;
    };

    StackNamer(RecordingBuilder& builder, symbols::SymbolStore& store, FileRoot root)
        : builder_(&builder), code_(store, std::move(root)) {}

    void learn(wire::Type type, ByteReader& fields);
    const symbols::CodeMap& code() const { return code_; }

    profile::StackId sampled(const Raw& raw, bool in_gc);
    // These three are for notes, whose stacks recur far more often than those of samples.
    profile::StackId whole(const Raw& raw) { return remembered(raw, Leaf::Keep, symbols::Nothing); }
    // Without the runtime's frames under the last managed one, which has called it to allocate
    // `what`.
    profile::StackId managed_part(const Raw& raw, symbols::Allocates what) {
        return remembered(raw, Leaf::Drop, what);
    }
    // Likewise, and without the managed code that dispatches an exception.
    profile::StackId thrower(const Raw& raw) {
        return remembered(raw, Leaf::DropDispatch, symbols::Nothing);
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

    RecordingBuilder* builder_;
    symbols::CodeMap code_;
    absl::flat_hash_map<Address, Known> known_;
    absl::btree_set<Address> known_in_order_;
    absl::flat_hash_map<uint64_t, profile::StackId> stacks_; // by a hash of the addresses
    absl::flat_hash_map<uint64_t, Type> types_;
    std::vector<profile::LocationId> locations_;
};

} // namespace clrscope::capture
