#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

namespace clrscope {

// A position in some address space or file. It is not a pointer: it may be stale or made up.
using Address = uint64_t;
using Bytes = std::span<const uint8_t>;

// A kernel's pages are this or a multiple, so such a piece of memory can be read wholly or not at
// all. System calls need `page_size()`.
constexpr uint64_t kSmallestPage = 4096;

// An address space in which a bad address gives a failed read, never a fault.
class Memory {
public:
    // Fills `out` from `address` up to the first unreadable byte, and returns the count.
    virtual size_t read_some(Address address, std::span<uint8_t> out) = 0;

    bool read(Address address, void* out, size_t size) {
        return read_some(address, {static_cast<uint8_t*>(out), size}) == size;
    }

    template <class T> std::optional<T> get(Address address) {
        T value{};
        if (!read(address, &value, sizeof value)) {
            return std::nullopt;
        }
        return value;
    }

protected:
    ~Memory() = default;
};

// Bytes held by the caller, seen as starting at `base`.
class SpanMemory final : public Memory {
public:
    explicit SpanMemory(Bytes bytes, Address base = 0) : bytes_(bytes), base_(base) {}

    size_t read_some(Address address, std::span<uint8_t> out) override {
        if (address < base_ || address - base_ >= bytes_.size() || out.empty()) {
            return 0;
        }
        const size_t count = std::min<size_t>(out.size(), bytes_.size() - (address - base_));
        std::memcpy(out.data(), bytes_.data() + (address - base_), count);
        return count;
    }

private:
    Bytes bytes_;
    Address base_;
};

inline Address address_of(const void* pointer) {
    return reinterpret_cast<uintptr_t>(pointer);
}

// For addresses of this process only.
template <class T = void> T* pointer_to(Address address) {
    return reinterpret_cast<T*>(address); // NOLINT(performance-no-int-to-ptr)
}

} // namespace clrscope
