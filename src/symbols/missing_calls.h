#pragma once

#include "symbols/method.h"

namespace clrscope::symbols {

// For code without an inlining tree: the methods that a statement calls in its IL, where its
// machine code has fewer calls than that. They were probably inlined.
std::vector<Function> find_missing_calls(const Method& method, Bytes machine_code,
                                         const std::vector<Statement>& statements);

} // namespace clrscope::symbols
