#pragma once

// What a user means by a type, an object or a value. Each fails if there is none.

#include "heap/analysis.h"
#include "heap/heap_values.h"
#include "heap/variable.h"

namespace clrscope::heap {

std::vector<bool> choose_types(const Heap& heap, const std::string& pattern);
// By an address in it, or else the one of a type that retains most.
ObjectId choose_object(Analysis& analysis, const std::string& subject);
// Of the types that `pattern` names. A heap without values has only the references among them.
std::vector<Statics> choose_statics(const Heap& heap, const std::string& pattern);
// An object or a static field, and then a path. `subject` may have the start of that.
PathEnd choose_value(Analysis& analysis, HeapValues& values, const std::string& subject,
                     const std::string& path);

} // namespace clrscope::heap
