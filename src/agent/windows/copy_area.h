#pragma once

// As in ../linux/copy_area.h.

#include "agent/system/self_memory.h"
#include "base/pages.h"

#include <array>
#include <string_view>
#include <sys/uio.h>

namespace clrscope::agent {

struct CopyArea {
    uint8_t* bytes;

    CopyArea from(size_t skip) const { return {bytes + skip}; }

    size_t copy(Address address, size_t size, size_t to) const {
        return read_own_memory(address, {bytes + to, size});
    }

    size_t copy(std::span<const iovec> parts, size_t to) const {
        size_t done = 0;
        for (const iovec& part : parts) {
            const size_t count = copy(address_of(part.iov_base), part.iov_len, to + done);
            done += count;
            if (count != part.iov_len) {
                break;
            }
        }
        return done;
    }
};

template <size_t Size> class CopySpace {
public:
    std::string_view open() { return pages_.emplace() ? "" : "it is short of memory"; }
    CopyArea area() const { return {(*pages_)->data()}; }

private:
    std::optional<Pages<std::array<uint8_t, Size>>> pages_;
};

} // namespace clrscope::agent
