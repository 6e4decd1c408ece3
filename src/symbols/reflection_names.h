#pragma once

#include "symbols/csharp_names.h"

#include <optional>

namespace clrscope::symbols {

// From the runtime's spelling, as in "Outer`1+Inner[[System.Int32, System.Private.CoreLib]][]".
std::optional<RawType> parse_reflection_name(std::string_view text);

// The C# name of "Outer+<Run>d__1.MoveNext(Int32)".
std::string method_from_reflection(std::string_view text);

// A field as the source has it: "Status" for the field behind that property, and a local or a
// parameter by its name.
std::string source_field_name(std::string_view name);

} // namespace clrscope::symbols
