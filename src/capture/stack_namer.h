#pragma once

#include "capture/recording_builder.h"
#include "symbols/code_map.h"

#include <absl/container/btree_set.h>

namespace clrscope::capture {

// Turns one process's raw stacks into stacks of the recording.
class StackNamer {
public:
    StackNamer(RecordingBuilder& builder, symbols::SymbolStore& store, FileRoot root)
        : builder_(&builder), code_(store, std::move(root)) {}

    void learn(wire::Type type, ByteReader& fields);
    // `addresses` are as on the wire.
    profile::StackId stack(Bytes addresses, bool truncated, bool in_gc);

private:
    struct Known {
        profile::LocationId location{};
        bool stub = false;
        bool managed = false; // stubs too
        bool callee_known = false;
    };
    // `callee` is zero unless the frame below is a managed method.
    Known locate(Address address, Address callee);

    RecordingBuilder* builder_;
    symbols::CodeMap code_;
    absl::flat_hash_map<Address, Known> known_;
    absl::btree_set<Address> known_in_order_;
    std::vector<profile::LocationId> locations_;
};

} // namespace clrscope::capture
