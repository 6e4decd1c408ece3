#pragma once

// What a process's resident memory is used for, told from its bytes alone.

#include "runtime/facts.h"

namespace clrscope::inspect {

using namespace runtime;

// One that is in use.
struct MallocBlock {
    Address start = 0;
    uint64_t size = 0;
    uint64_t resident = 0;
};

struct AddressSpace {
    std::vector<uint64_t> parts;     // by profile::ResidentPart, with an undivided managed heap
    std::vector<MallocBlock> blocks; // by address
};

// In a core, mapped files count as nothing.
AddressSpace divide_address_space(const Image& image, const HeapLayout& layout);
// It reads less, and gives nothing unless there is much native memory.
std::vector<MallocBlock> find_malloc_blocks_if_many(const Image& image, const HeapLayout& layout);

} // namespace clrscope::inspect
