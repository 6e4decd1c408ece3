#pragma once

#include "formats/elf_core.h"

namespace clrscope::formats {

struct CoreContents {
    struct Segment {
        Address start = 0;
        Address end = 0;
        uint32_t flags = 0; // PF_R and the like
    };

    uint32_t pid = 0;
    std::string command;
    std::string auxiliary_vector;
    process::Cause cause;
    std::vector<os::ThreadRegisters> threads;
    std::vector<os::MappedFile> mappings;
    std::vector<Segment> segments;
};

// Writes all but the memory, whose place is left as a hole. Returns where each segment belongs in
// the file. `name` is for messages.
std::vector<uint64_t> write_core_outline(const Fd& file, const std::string& name,
                                         const CoreContents& contents);

} // namespace clrscope::formats
