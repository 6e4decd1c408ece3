#pragma once

#include "symbols/call_placement.h"
#include "symbols/symbol_store.h"
#include "wire/protocol.h"

#include "symbols/dependencies.h"
#include <unordered_map>
#include <variant>

namespace clrscope::symbols {

// What is called from an address, as far as that is known.
struct Callee {
    uint64_t function = 0;         // a managed method
    uint64_t type = 0;             // of what is allocated
    Allocates allocates = Nothing; // by the runtime
    bool is_import = false;        // a library of the program
    size_t entry_point = 0;        // as Called::entry_point

    bool operator==(const Callee&) const = default;
    // NOLINTNEXTLINE(readability-identifier-naming): Abseil looks for this name
    template <class Hash> friend Hash AbslHashValue(Hash hash, const Callee& own) {
        return Hash::combine(std::move(hash), own.function, own.type, own.allocates, own.is_import,
                             own.entry_point);
    }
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
        std::string qualified = {};
        std::string in_il = {}; // as Called::type
        std::shared_ptr<const Module> module = {};
    };

    // A method whose machine code is at hand.
    struct Compiled {
        Address start = 0;
        std::string_view bytes;
        size_t fingerprint = 0; // the same if the agent describes it again
    };
    struct ListedStatement {
        uint32_t offset = 0;
        Location place;
        std::string il;
    };

    CodeMap(SymbolStore& store, os::FileRoot root, bool keeps_machine_code)
        : store_(&store), root_(std::move(root)), keeps_machine_code_(keeps_machine_code) {}

    // Ignores messages that describe no code. A malformed one leaves `fields` failed.
    Change learn(wire::Type type, ByteReader& fields);
    Location resolve(Address address, const Callee& callee = {});
    std::optional<Compiled> compiled_at(Address address) const;
    // Of what `compiled_at` has found. By offset, and the first is at zero.
    std::vector<ListedStatement> statements_of(const Compiled& compiled);
    // Of an address that is not in managed code.
    Role role_of(Address address);
    // The frame for the JIT's work on a method. Empty if the address does not stand for that.
    std::string compilation_at(Address address) const;
    // What the code at an address is to its caller. `below` is what it has called in turn.
    Callee as_callee(Address address, const Callee& below) const;
    // Where a state machine's method stands in this state.
    Location await_in(uint64_t function, int32_t state);
    std::shared_ptr<const Method> method_of(uint64_t function) const;
    Class class_of(uint64_t type) const;

private:
    struct Library {
        std::shared_ptr<const Module> module;
        Address bias = 0;
    };
    struct Body : CompiledBody {
        uint64_t function = 0;
        Tier tier = Tier::Unknown; // apart from whether it is instrumented
        std::string machine_code;
        size_t fingerprint = 0;
    };
    struct Stub {
        std::string kind;
    };
    struct Range {
        Address end = 0;
        std::variant<Stub, Library, Body> what;
    };
    struct Assembly {
        std::shared_ptr<const Module> module;
        AssemblyCode* code = nullptr;
    };

    Change learn_library(ByteReader& fields);
    void learn_assembly(ByteReader& fields);
    Change learn_method(ByteReader& fields);
    Change learn_body(ByteReader& fields);
    Change learn_class(ByteReader& fields);
    Change clear(Address start, uint64_t size);
    const std::pair<const Address, Range>* range_at(Address address) const;
    Tier tier_of(const Body& body, Address start);
    Frame frame_at(const Method& method, uint32_t il_offset);
    Frame frame_at(const PlacedFrame& placed);
    Location resolve_in(const Body& body, uint64_t offset, const Callee& callee);

    SymbolStore* store_;
    os::FileRoot root_;
    bool keeps_machine_code_;
    std::map<Address, Range> ranges_;
    std::unordered_map<uint64_t, Assembly> assemblies_;
    Assemblies readable_;
    Dependencies dependencies_;
    std::shared_ptr<const Module> jit_;
    std::map<const AssemblyCode*, std::shared_ptr<const Module>> modules_;
    std::unordered_map<uint64_t, std::shared_ptr<const Method>> methods_;
    std::unordered_map<uint64_t, Class> classes_;
};

} // namespace clrscope::symbols
