#pragma once

// The expressions that a method's IL goes through, each of which throws if it is null.

#include "symbols/assembly_code.h"

namespace clrscope::symbols {

// A member that is read or called.
struct MemberUse {
    enum class Kind : uint8_t { Field, Getter, Call, Delegate, Array, Other };

    Kind kind = Kind::Other;
    std::string owner = {}; // as AssemblyCode names it
    std::string name = {};  // as in the source
};

struct Expression {
    enum class Root : uint8_t { Argument, Local, Other };

    // As C# writes it, but for its locals: see `with_local_names`.
    std::string text = "...";
    Root root = Root::Other;
    std::vector<MemberUse> hops = {};
    bool may_be_null = true;
};

struct Dereference {
    uint32_t offset = 0;
    Expression object;
    MemberUse use;
};

// `arguments` are the names of the method's, with `this`.
std::vector<Dereference> find_dereferences(AssemblyCode& code, uint32_t method,
                                           const std::vector<std::string>& arguments);

// A local that has no name is replaced by what was stored in it.
std::string with_local_names(std::string_view text, const std::map<uint32_t, std::string>& names);

} // namespace clrscope::symbols
