#pragma once

// Which build a library is. `base` is where its ELF file starts.

#include "base/memory.h"

#include <elf.h>

#include <string>
#include <vector>

namespace clrscope::runtime {

constexpr size_t kLargestLibrary = size_t{256} << 20U;

std::vector<Elf64_Phdr> segments_at(Memory& memory, Address base);
// In hexadecimal. Empty if it is not known.
std::string build_id_at(Memory& memory, Address base);
// "10.0.1526.1234 @Commit: ...", which all files of one build of the runtime share, or empty.
std::string stamp_in(std::string_view bytes);
// It is among the library's variables. `in_file` tells a file from a loaded image.
std::string stamp_at(Memory& memory, Address base, bool in_file);
// The third number of a stamp is the patch, followed by two digits of the year.
std::string version_in(const std::string& stamp);

} // namespace clrscope::runtime
