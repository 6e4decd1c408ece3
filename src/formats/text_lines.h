#pragma once

#include "formats/input.h"

namespace clrscope::formats {

// The lines of a text file, with any line ending.
class TextLines {
public:
    explicit TextLines(Input& input) : input_(&input) {}

    // Without the blanks around it. Valid until the next call.
    std::optional<std::string_view> next();
    // Fails for the last line. `advice` is a sentence.
    [[noreturn]] void reject(std::string_view fault, std::string_view advice) const;

private:
    Input* input_;
    std::string_view last_;
    size_t number_ = 0;
};

} // namespace clrscope::formats
