#pragma once

#include "symbols/inline_tree.h"
#include "symbols/symbol_store.h"
#include "wire/protocol.h"

#include <unordered_map>
#include <variant>

namespace clrscope::symbols {

// What is called from an address, as far as that is known.
struct Callee {
    Address address = 0;           // in a managed method
    Allocates allocates = Nothing; // or the runtime, for this

    bool is_known() const { return address != 0 || allocates != Nothing; }
};

// What is at each address of one running process, from its agent's descriptions.
class CodeMap {
public:
    struct Change {
        Address start = 0; // what was known of [start, end) no longer holds
        Address end = 0;
        std::vector<Inlining> inlinings;
        uint64_t type = 0; // nor what was known of this class
    };

    struct Class {
        std::string name = "?";
        Allocates made_as = Anything;
    };

    CodeMap(SymbolStore& store, FileRoot root) : store_(&store), root_(std::move(root)) {}

    // Ignores messages that describe no code. A malformed one leaves `fields` failed.
    Change learn(wire::Type type, ByteReader& fields);
    Location resolve(Address address, const Callee& callee = {});
    // Where a state machine's method stands in this state.
    Location await_in(uint64_t function, int32_t state);
    std::shared_ptr<const Method> method_of(uint64_t function) const;
    Class class_of(uint64_t type) const;

private:
    struct Library {
        std::shared_ptr<const Module> module;
        Address bias = 0;
    };
    struct Body {
        std::vector<InlineNode> nodes;
        std::vector<Statement> statements; // by native offset
    };
    struct Stub {};
    struct Range {
        Address end = 0;
        std::variant<Stub, Library, Body> what;
    };
    struct Assembly {
        std::shared_ptr<const Module> module;
        AssemblyFile* file = nullptr;
    };

    Change learn_library(ByteReader& fields);
    void learn_assembly(ByteReader& fields);
    void learn_method(ByteReader& fields);
    Change learn_body(ByteReader& fields);
    Change learn_class(ByteReader& fields);
    Change clear(Address start, uint64_t size);
    const std::pair<const Address, Range>* range_at(Address address) const;
    Frame frame_at(const Method& method, uint32_t il_offset);
    Location resolve_in(const Body& body, uint64_t offset, const Callee& callee);

    SymbolStore* store_;
    FileRoot root_;
    std::map<Address, Range> ranges_;
    std::unordered_map<uint64_t, Assembly> assemblies_;
    std::unordered_map<uint64_t, std::shared_ptr<const Method>> methods_;
    std::unordered_map<uint64_t, Class> classes_;
};

// The frame for an offset in a native library, named if `symbols` can.
Location native_location(const std::shared_ptr<const Module>& module, const ElfSymbols& symbols,
                         uint64_t offset);

} // namespace clrscope::symbols
