#pragma once

#include <cstdint>

namespace clrscope::agent {

struct MallocTotals {
    uint64_t in_arenas = 0; // and in use
    uint64_t mapped = 0;    // as blocks of their own
};

// Of glibc's allocator.
MallocTotals malloc_totals();

} // namespace clrscope::agent
