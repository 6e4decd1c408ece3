#pragma once

#include "os/mappings.h"
#include "profile/memory.h"

#include <functional>
#include <optional>

namespace clrscope::capture {

// What the mappings alone do not tell.
struct MemoryFacts {
    std::vector<profile::Region> regions; // none until a collection has been seen
    std::optional<uint64_t> object_bytes; // likewise
    std::vector<Address> stack_tops;      // an address in the last page of each thread's stack
    uint64_t arena_bytes_in_use = 0;      // by malloc's own count
    uint64_t large_block_bytes = 0;       // that malloc has mapped one by one
    std::function<uint64_t(Address, Address)> resident_between;
};

// By ResidentPart. Every resident byte is in exactly one part.
std::vector<uint64_t> divide_resident(const std::vector<os::Mapping>& mappings,
                                      const MemoryFacts& facts);

} // namespace clrscope::capture
