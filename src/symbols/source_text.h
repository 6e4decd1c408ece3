#pragma once

#include "symbols/frame.h"

namespace clrscope::symbols {

struct SourceText {
    std::vector<std::string> lines;
    std::string problem;   // why there are none
    std::string path = {}; // of the file on this machine that has them, if one has
};

// Looks at the file's own path, and for ever shorter ends of that path under `folders`. Only a
// file with the compiler's checksum is used, though its line endings and encoding may differ.
SourceText find_source_text(const SourceFile& file, const std::vector<std::string>& folders);

// Nothing unless the contents have the file's checksum, by the same rule.
std::optional<SourceText> as_source_text(const SourceFile& file, const std::string& contents);

} // namespace clrscope::symbols
