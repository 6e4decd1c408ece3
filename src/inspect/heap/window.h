#pragma once

#include "base/memory.h"

#include <vector>

namespace clrscope::inspect {

// The part of a region that a walk is at. It is small enough to stay in the processor's cache, and
// large enough to make up for a system call.
class Window {
public:
    static constexpr size_t kSize = size_t{256} << 10U;

    explicit Window(Memory& memory) : memory_(&memory), bytes_(kSize) {}

    void set_end(Address end) {
        end_ = end;
        size_ = 0;
    }

    // At most kSize bytes. Null if they cannot be read.
    const uint8_t* at(Address address, size_t size) {
        const uint64_t offset = address - start_;
        if (offset < size_ && size <= size_ - offset) [[likely]] {
            return &bytes_[offset];
        }
        return move_to(address, size);
    }

    std::optional<uint64_t> word(Address address) {
        const uint8_t* bytes = at(address, sizeof(uint64_t));
        return bytes != nullptr ? std::optional(load<uint64_t>(bytes)) : std::nullopt;
    }

    template <class T> static T load(const uint8_t* bytes) {
        T value;
        std::memcpy(&value, bytes, sizeof value);
        return value;
    }

private:
    [[gnu::noinline]] const uint8_t* move_to(Address address, size_t size) {
        // After a jump over a large array, another is likely to follow.
        constexpr size_t kAfterJump = 4096;
        const bool jumped = address > start_ + size_ + kAfterJump;
        const size_t wanted =
            std::max(size, jumped ? kAfterJump : std::min(kSize, 8 * size_ + kAfterJump));
        start_ = address;
        size_ =
            address >= end_
                ? 0
                : memory_->read_some(address, {bytes_.data(), std::min(wanted, end_ - address)});
        return size <= size_ ? bytes_.data() : nullptr;
    }

    Memory* memory_;
    std::vector<uint8_t> bytes_;
    Address start_ = 0;
    size_t size_ = 0;
    Address end_ = 0;
};

} // namespace clrscope::inspect
