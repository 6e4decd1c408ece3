#pragma once

#include "clr/metadata.h"

#include <string>
#include <vector>

namespace clrscope::symbols {

struct RawArgument;

// A type as metadata spells it. Without names and rank it is unknown.
struct RawType {
    std::vector<std::string> names; // outermost first, as in "System.Collections.Generic.List`1"
    std::vector<RawArgument> arguments; // for an array, its element
    uint32_t rank = 0;
};

struct RawArgument {
    std::string parameter;
    RawType type;
};

struct RawMethod {
    RawType owner;
    std::string name;
    std::vector<RawArgument> arguments;
};

// From the end of a Method message.
RawMethod read_raw_method(ByteReader& fields);
RawType read_raw_type(ByteReader& fields);

// The `names` of a type that is defined or referred to.
std::vector<std::string> nested_names(const clr::Metadata& metadata, uint32_t type);

// Of an array, its innermost item. Otherwise the type itself.
const RawType& item_of(const RawType& type);

// Type arguments usually leave their namespaces out, or names would fill the screen.
enum class Spelt : uint8_t { Usual, Qualified };

// With its namespace, as in "System.Collections.Generic.List<int>" and "System.Byte[]".
std::string csharp_name(const RawType& type, Spelt spelt = Spelt::Usual);

// "System.String" for "string", and any other name as it is.
std::string_view without_keyword(std::string_view name);
bool has_keyword(std::string_view type);

// "Namespace.Type.Method" as the source has it. What the compiler generated for an async method,
// an iterator, a lambda or a local function is named after the method that it was written in.
std::string csharp_name(const RawMethod& method, Spelt spelt = Spelt::Usual);

// Of a type or a method. Empty if it is the usual name.
template <class Raw> std::string qualified_name(const Raw& raw) {
    std::string name = csharp_name(raw, Spelt::Qualified);
    return name != csharp_name(raw) ? name : "";
}
// How much of that name is the namespace, without the dot after it.
uint32_t namespace_length(const RawMethod& method);

// In at most `most` bytes. Type arguments go first, from the innermost on, and then its start.
std::string shortened(std::string_view csharp_name, size_t most);

// Whether a type, a method or an assembly of this name belongs to .NET itself.
bool has_framework_name(std::string_view name);

// The last part of such a name, without type arguments; "Count.get" keeps both its parts.
std::string member_name(std::string_view csharp_name);

} // namespace clrscope::symbols
