#pragma once

#include "clr/metadata.h"

#include <string>

namespace clrscope::symbols {

// "(int, List<string>)" as C# spells it, for a method whose type has another of its name. A state
// machine's MoveNext counts as the method that it was made for. Empty for any other.
std::string parameters_if_overloaded(Memory& memory, const clr::Metadata& metadata,
                                     uint32_t method);

} // namespace clrscope::symbols
