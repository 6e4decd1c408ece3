#pragma once

#include "formats/input.h"

#include <streambuf>

namespace clrscope::formats {

// An input as a stream, for the JSON parser.
class InputBuffer final : public std::streambuf {
public:
    explicit InputBuffer(Input& input) : input_(&input) {}

private:
    int_type underflow() override {
        piece_ = text_of(input_->take(size_t{64} << 10U));
        setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
        return piece_.empty() ? traits_type::eof() : traits_type::to_int_type(piece_[0]);
    }

    Input* input_;
    std::string piece_;
};

} // namespace clrscope::formats
