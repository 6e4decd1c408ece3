#pragma once

#include "symbols/csharp_names.h"
#include "symbols/frame.h"

#include <optional>

namespace clrscope::symbols {

// From the runtime's spelling, as in "Outer`1+Inner[[System.Int32, System.Private.CoreLib]][]", or
// with "[System.Int32]" for those arguments.
std::optional<RawType> parse_reflection_name(std::string_view text);

// From the two names that the runtime's events give.
RawMethod raw_method(std::string_view type, std::string_view name);
// From "Outer+<Run>d__1.MoveNext(Int32)".
std::optional<RawMethod> parse_reflection_method(std::string_view text);
// The C# name of that.
std::string method_from_reflection(std::string_view text);

// A method that was made at run time, by the program or as one of the runtime's stubs.
Function dynamic_function(const std::string& name);
// What the JIT's time for it stands under. Generated methods are numbered, as in "lambda_method7",
// and those of one generator share a name: "[dynamic] lambda_method*".
std::string compiled_name(const Function& function);

} // namespace clrscope::symbols
