#pragma once

#include "clr/metadata.h"

#include <string>
#include <vector>

namespace clrscope::symbols {

// An argument or a local, as the metadata declares it.
struct DeclaredVariable {
    std::string name; // empty for a local
    std::string type; // as C# spells it, without namespaces
    bool is_by_reference = false;
    // Of what it is or refers to: its clr::element, and the names of a struct.
    // An instantiation is a Class or a ValueType too. Zero for `this`.
    uint8_t element = 0;
    std::vector<std::string> struct_names = {};
};

// With `this` first, if the method has it.
std::vector<DeclaredVariable> arguments_of(Memory& memory, const clr::Metadata& metadata,
                                           uint32_t method);
// `signature` is the token that the method's body has for them.
std::vector<DeclaredVariable> locals_of(Memory& memory, const clr::Metadata& metadata,
                                        uint32_t method, uint32_t signature);

} // namespace clrscope::symbols
