#pragma once

#include "runtime/dac_search.h"
#include "runtime/image.h"

namespace clrscope::inspect {

using namespace runtime;

// A core or a minidump.
std::unique_ptr<Image> open_core(Fd file, const std::string& path, const FileChoice& choice);

// What the two have in common. The first is true if the file is cut off.
bool note_cut(uint64_t size, uint64_t whole_size, Image& image);
std::vector<Range> pages_with_content(Memory& core, uint64_t size, Range range);
std::optional<std::string> value_in(const std::vector<std::string>& environment,
                                    std::string_view name);

} // namespace clrscope::inspect
