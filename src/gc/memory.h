#pragma once

// Addresses of this process, and the pages behind them.

#include "base/memory.h"
#include "base/vec.h"

#include <new>

namespace clrscope::gc {

constexpr size_t kWord = 8;
constexpr size_t kKiB = 1024;
constexpr size_t kMiB = 1024 * kKiB;
constexpr size_t kHugePage = 2 * kMiB;

constexpr uint64_t round_down(uint64_t value, uint64_t unit) {
    return value / unit * unit;
}
constexpr uint64_t round_up(uint64_t value, uint64_t unit) {
    return round_down(value + unit - 1, unit);
}

struct Range {
    Address start = 0;
    Address end = 0;

    bool operator==(const Range&) const = default;
    size_t size() const { return end - start; }
    bool empty() const { return end <= start; }
    bool contains(Address address) const { return address - start < end - start; }
    Range outer(size_t unit) const { return {round_down(start, unit), round_up(end, unit)}; }
    // May be empty.
    Range inner(size_t unit) const { return {round_up(start, unit), round_down(end, unit)}; }
};

template <class T = Address> T& at(Address address) {
    return *pointer_to<T>(address);
}

inline void fill(Range range, uint8_t byte) {
    if (!range.empty()) {
        std::memset(pointer_to(range.start), byte, range.size());
    }
}

// Addresses that fault until they are opened, aligned to a huge page. Empty if there are none.
Range reserve(size_t size);
// Zeros that cost nothing until they are written. Zero if there is no room.
Address map_table(size_t size);
bool open_pages(Range pages);
// They lose their contents, and fault again.
bool close_pages(Range pages);
// They read as zeros, and their whole pages go back to the system.
void discard(Range bytes);
void prefer_huge_pages(Range pages);
// Takes their page faults all at once, which is cheaper.
void populate_pages(Range pages);

// For what a collection cannot go on without.
[[noreturn]] void die(const char* reason);

template <class T> inline void push(Vec<T>& list, const T& item) {
    const size_t size = list.size();
    if (!list.resize(size + 1)) {
        die("there is no memory left for its own lists");
    }
    list[size] = item;
}

template <class T> T pop(Vec<T>& list) {
    const T item = list[list.size() - 1];
    list.shrink(list.size() - 1);
    return item;
}

// Keeps the order of the rest. `drop` may change an item.
template <class T, class Drop> void drop_if(Vec<T>& list, size_t first, const Drop& drop) {
    size_t kept = first;
    for (size_t index = first; index < list.size(); ++index) {
        if (!drop(list[index])) {
            list[kept++] = list[index];
        }
    }
    list.shrink(kept);
}

// Lives to the end of the process, since other threads run on while it exits.
template <class T, class... Arguments> T& make_lasting(Arguments&&... arguments) {
    void* place = std::aligned_alloc(alignof(T), sizeof(T));
    if (place == nullptr) {
        die("there is no memory left for it to start");
    }
    return *new (place) T(std::forward<Arguments>(arguments)...);
}

} // namespace clrscope::gc
