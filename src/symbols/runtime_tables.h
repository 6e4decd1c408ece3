#pragma once

// The functions that the runtime's own tables name.

#include "symbols/native_image.h"

namespace clrscope::symbols {

struct NamedFunction {
    Address start = 0;
    std::string name;
};

// Without their prefix. Those that the runtime replaces as it starts have their first function.
std::vector<NamedFunction> find_jit_helpers(const NativeImage& runtime, const NativeImage& jit);
// QCalls, and FCalls as "Class.Method".
std::vector<NamedFunction> find_managed_entry_points(const NativeImage& runtime);

} // namespace clrscope::symbols
