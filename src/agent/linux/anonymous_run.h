#pragma once

#include "clr/profiler_info.h"

#include <cstdio>

namespace clrscope::agent {

// The anonymous mappings that follow each other without a gap. The collector reserves its addresses
// at once, and opens and closes parts of them. If it does so between two reads of the list, a line
// can start before the last one has ended.
inline clr::CodeRange anonymous_run_around(Address address, const char* maps_path) {
    FILE* maps = fopen(maps_path, "re");
    Address start = 0;
    Address end = 0;
    std::array<char, 4352> line{};
    while (maps != nullptr && fgets(line.data(), line.size(), maps) != nullptr) {
        const std::string_view text = line.data();
        const Address from = leading_number(text, 16);
        const Address to = leading_number(&line[text.find('-') + 1], 16);
        const bool is_anonymous = text.find('/') == std::string_view::npos;
        if (from > address && (from > end || !is_anonymous)) {
            break;
        }
        start = !is_anonymous ? to : from <= end ? start : from;
        end = to;
    }
    if (maps != nullptr) {
        static_cast<void>(fclose(maps));
    }
    const clr::CodeRange run{start, end - start};
    return run.contains(address) ? run : clr::CodeRange{};
}

} // namespace clrscope::agent
