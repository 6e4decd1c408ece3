#pragma once

#include "symbols/compiled_body.h"

namespace clrscope::symbols {

// For code without an inlining tree: the methods that a statement calls in its IL, where its
// machine code has fewer calls than that. They were probably inlined.
std::vector<Function> find_missing_calls(const CompiledBody& body);

} // namespace clrscope::symbols
