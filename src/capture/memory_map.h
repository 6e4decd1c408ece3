#pragma once

#include "profile/memory.h"

#include <functional>
#include <optional>

namespace clrscope::capture {

// One entry of /proc/PID/smaps.
struct Mapping {
    Address start = 0;
    Address end = 0;
    std::string access; // as in "rw-p"
    std::string path;
    uint64_t resident = 0;
    uint64_t swapped = 0;
    std::string flags; // two letters each, with a space on both sides
};

std::vector<Mapping> parse_mappings(const std::string& smaps);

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
std::vector<uint64_t> divide_resident(const std::vector<Mapping>& mappings,
                                      const MemoryFacts& facts);

} // namespace clrscope::capture
