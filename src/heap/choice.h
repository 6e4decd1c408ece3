#pragma once

// What a user means by a type or an object. Both fail if there is none.

#include "heap/analysis.h"

namespace clrscope::heap {

std::vector<bool> choose_types(const Heap& heap, const std::string& pattern);
// By an address in it, or else the one of a type that retains most.
ObjectId choose_object(Analysis& analysis, const std::string& subject);

} // namespace clrscope::heap
