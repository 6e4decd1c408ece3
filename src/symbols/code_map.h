#pragma once

#include "symbols/inline_tree.h"
#include "symbols/symbol_store.h"
#include "wire/protocol.h"

#include <unordered_map>
#include <variant>

namespace clrscope::symbols {

// What is at each address of one running process, from its agent's descriptions.
class CodeMap {
public:
    struct Change {
        Address start = 0; // what was known of [start, end) no longer holds
        Address end = 0;
        std::vector<Inlining> inlinings;
    };

    CodeMap(SymbolStore& store, FileRoot root) : store_(&store), root_(std::move(root)) {}

    // Ignores messages that describe no code. A malformed one leaves `fields` failed.
    Change learn(wire::Type type, ByteReader& fields);
    // `callee` is an address in the function that is called from there, if that is known.
    Location resolve(Address address, Address callee = 0);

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
    std::shared_ptr<const Method> method_of(uint64_t function) const;
    Change clear(Address start, uint64_t size);
    const std::pair<const Address, Range>* range_at(Address address) const;
    Location resolve_in(const Body& body, uint64_t offset, Address callee);

    SymbolStore* store_;
    FileRoot root_;
    std::map<Address, Range> ranges_;
    std::unordered_map<uint64_t, Assembly> assemblies_;
    std::unordered_map<uint64_t, std::shared_ptr<const Method>> methods_;
};

// The frame for an offset in a native library, named if `symbols` can.
Location native_location(const std::shared_ptr<const Module>& module, const ElfSymbols& symbols,
                         uint64_t offset);

} // namespace clrscope::symbols
