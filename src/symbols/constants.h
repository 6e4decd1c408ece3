#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace clrscope::symbols {

// The last few numbers that code loads before a call. Both IL and machine code have them, so they
// tell calls of one method apart. Zero is none, as machine code makes it in other ways.
class Constants {
public:
    void add(int32_t value) {
        if (value != 0) {
            std::shift_right(values_.begin(), values_.end(), 1);
            values_[0] = value;
        }
    }

    // False if there are none.
    bool are_among(const Constants& other) const {
        return values_[0] != 0 && std::ranges::all_of(values_, [&](int32_t value) {
                   return value == 0 || std::ranges::count(other.values_, value) != 0;
               });
    }

private:
    std::array<int32_t, 3> values_{};
};

} // namespace clrscope::symbols
