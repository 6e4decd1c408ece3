#pragma once

#include "base/bytes.h"
#include "base/short_text.h"

#include <fnmatch.h>

namespace clrscope {

// A few shell patterns, in a fixed space.
class Patterns {
public:
    static constexpr size_t kMost = 16;
    static constexpr size_t kLongest = 255;

    Patterns() = default;
    // From a count and texts.
    explicit Patterns(ByteReader& in) {
        for (size_t count = in.count(); count > 0; --count) {
            add(in.text());
        }
    }

    void add(std::string_view pattern) {
        if (count_ < kMost) {
            items_[count_++].append(pattern);
        }
    }

    bool empty() const { return count_ == 0; }

    // By its id or its name, of which the kernel keeps only the start.
    bool match_thread(uint64_t tid, const char* name) const {
        constexpr size_t kKeptByKernel = 15;
        return std::ranges::any_of(items(), [&](const Item& item) {
            return fnmatch(item.c_str(), name, 0) == 0 ||
                   item.view() == ShortText<20>().append_number(tid).view() ||
                   (std::strlen(name) == kKeptByKernel && item.view().starts_with(name));
        });
    }

    // The whole name, or its end from any dot on.
    bool match_dotted(const char* name) const {
        return std::ranges::any_of(items(), [&](const Item& item) {
            const char* part = name;
            while (fnmatch(item.c_str(), part, 0) != 0) {
                part = item.view().starts_with('*') ? nullptr : std::strchr(part, '.');
                if (part == nullptr) {
                    return false;
                }
                ++part;
            }
            return true;
        });
    }

private:
    using Item = ShortText<kLongest>;

    std::span<const Item> items() const { return {items_.data(), count_}; }

    std::array<Item, kMost> items_{};
    size_t count_ = 0;
};

} // namespace clrscope
