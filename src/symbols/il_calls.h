#pragma once

#include "base/memory.h"

#include <vector>

namespace clrscope::symbols {

struct IlCall {
    uint32_t offset;
    uint32_t token;
};

// The call, callvirt and newobj instructions in a method's IL.
std::vector<IlCall> find_il_calls(Bytes il);

} // namespace clrscope::symbols
