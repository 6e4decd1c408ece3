#pragma once

#include "clr/metadata.h"
#include "symbols/csharp_names.h"
#include "symbols/il_calls.h"

#include "symbols/il_listing.h"
#include <functional>
#include <map>
#include <unordered_map>

namespace clrscope::symbols {

// The methods of one assembly, and what their IL refers to. It keeps what it has read.
class AssemblyCode {
public:
    using ReadIl = std::function<std::vector<uint8_t>(uint32_t token)>;

    // A method, in terms that are the same in every assembly that refers to it.
    struct Target {
        std::string owner; // "Shop.Cart/Line`1"; empty for an array
        std::string name;
        uint32_t parameters = 0; // with `this`
        bool has_result = false;
        size_t signature = 0; // a hash
    };
    struct Traits {
        bool is_virtual = false;
        bool is_of_delegate = false;
        bool is_import = false; // a P/Invoke
        bool forbids_inlining = false;
        bool demands_inlining = false;
    };

    AssemblyCode(Memory& memory, const clr::Metadata& metadata, ReadIl read_il)
        : memory_(&memory), metadata_(metadata), read_il_(std::move(read_il)) {}

    // These take the token of a definition.
    std::vector<uint8_t> il_of(uint32_t definition) const { return read_il_(definition); }
    const IlSteps& steps_of(uint32_t definition);
    // Without the text of string literals, which can be secrets.
    std::vector<IlLine> listing_of(uint32_t definition) const;
    Traits traits_of(uint32_t definition) const;
    // The native function that a P/Invoke calls.
    std::string import_name_of(uint32_t definition) const;
    // "(int, string)", if its type has overloads of it.
    const std::string& overload_of(uint32_t definition);

    // These take the token of a call. Type arguments are not filled in.
    const Target& target_of(uint32_t token);
    RawMethod method(uint32_t token);
    // Zero unless the token itself is that of a definition, or of its instantiation.
    uint32_t definition_of(uint32_t token) const;

    // Only its owner and its name.
    Target field_of(uint32_t token) const;
    // As Target::owner. Empty for an array or a type parameter.
    std::string type_name(uint32_t token) const;
    // The token of its definition, or zero if that is not here.
    uint32_t find(const Target& target);

private:
    uint32_t without_instantiation(uint32_t token) const;
    uint32_t without_arguments(uint32_t type) const;
    uint32_t owner_of(uint32_t method) const;
    std::string method_name(uint32_t method) const;
    void read_signature(uint32_t blob, Target& target) const;

    Memory* memory_;
    clr::Metadata metadata_;
    ReadIl read_il_;
    std::unordered_map<uint32_t, IlSteps> steps_;
    std::unordered_map<uint32_t, Target> targets_;
    std::unordered_map<uint32_t, std::string> overloads_;
    std::vector<std::pair<size_t, uint32_t>> types_; // rows, by a hash of their names
};

struct Definition {
    AssemblyCode* code = nullptr; // null for none
    uint32_t token = 0;

    explicit operator bool() const { return code != nullptr; }
    bool operator==(const Definition&) const = default;
};

// The assemblies of a process that are known so far. A reference goes by the name of its type,
// since the assembly that it names often only forwards that.
class Assemblies {
public:
    void add(AssemblyCode* code);
    Definition find(AssemblyCode& from, uint32_t token);

private:
    struct Search {
        Definition found;
        size_t searched = 0;
    };

    std::vector<AssemblyCode*> all_;
    std::map<std::pair<AssemblyCode*, uint32_t>, Search> searches_;
};

} // namespace clrscope::symbols
