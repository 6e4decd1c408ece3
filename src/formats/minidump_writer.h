#pragma once

#include "formats/minidump.h"
#include "os/mappings.h"

namespace clrscope::formats {

struct MinidumpContents {
    uint32_t pid = 0;
    process::Cause cause;
    std::vector<os::ThreadRegisters> threads;        // the main thread first
    std::vector<os::MappedFile> modules;             // the executable first
    std::vector<std::pair<Address, Address>> memory; // starts and ends, in order
};

// A minidump up to its memory, which is to follow in the order of the list. What else it tells of
// a module is read from `process`.
std::string minidump_outline(const MinidumpContents& contents, Memory& process);

} // namespace clrscope::formats
