#pragma once

#include "base/memory.h"

#include <vector>

namespace clrscope::symbols {

// What a place in the code allocates, as bits.
enum Allocates : uint8_t { Nothing = 0, Object = 1, Array = 2, Box = 4, Anything = 7 };

struct IlCall {
    uint32_t offset;
    uint32_t token;
};

// The call, callvirt and newobj instructions in a method's IL.
std::vector<IlCall> find_il_calls(Bytes code);

struct IlAllocation {
    uint32_t offset;
    Allocates what;
};

// Its newobj, newarr and box instructions.
std::vector<IlAllocation> find_il_allocations(Bytes code);

// Where an async method's MoveNext waits in this state.
std::optional<uint32_t> find_await(Bytes code, int64_t state);

} // namespace clrscope::symbols
