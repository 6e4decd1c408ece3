#pragma once

#include "base/memory.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace clrscope::os {

// Zeroed pages that a forked child lacks. It throws std::bad_alloc, and may move them.
void* resize_pages(void* start, size_t old_size, size_t new_size);
void free_pages(void* start, size_t size);
// The whole pages in between stay addressable, but lose their contents.
void discard_pages(Address start, Address end);
void share_pages_with_forks(void* start, size_t size);

// An array with an item for each of many millions of objects. It starts as zeros, grows without a
// copy, costs nothing until touched, and goes back to the system at once. A forked child lacks it.
template <class T> class Column {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    Column() = default;
    explicit Column(size_t size) { resize(size); }
    Column(size_t size, const T& value) : Column(size) { std::fill(begin(), end(), value); }
    Column(Column&& other) noexcept { *this = std::move(other); }
    Column& operator=(Column&& other) noexcept {
        std::swap(items_, other.items_);
        std::swap(size_, other.size_);
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~Column() {
        if (items_ != nullptr) {
            free_pages(static_cast<void*>(items_), bytes_);
        }
    }

    void resize(size_t size) {
        reserve(size);
        size_ = size;
    }

    void push(const T& item) {
        if ((size_ + 1) * kItem > bytes_) [[unlikely]] {
            reserve(size_ + size_ / 2 + 1);
        }
        items_[size_++] = item;
    }

    // Gives back the whole pages of these items, which are not read again.
    void release(size_t first, size_t end) {
        discard_pages(address_of(items_) + first * kItem, address_of(items_) + end * kItem);
    }

    // Children that are forked from now on have it too.
    void share_with_forks() { share_pages_with_forks(static_cast<void*>(items_), bytes_); }

    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T* begin() { return items_; }
    T* end() { return items_ + size_; }
    const T* begin() const { return items_; }
    const T* end() const { return items_ + size_; }
    T& operator[](size_t index) { return items_[index]; }
    const T& operator[](size_t index) const { return items_[index]; }
    std::span<const T> part(size_t first, size_t end) const {
        return {items_ + first, items_ + end};
    }

private:
    static constexpr size_t kItem =
        sizeof(T); // NOLINT(bugprone-sizeof-expression): may be a pointer
    static constexpr size_t kHugePage = size_t{2} << 20U;

    void reserve(size_t size) {
        const size_t step = size * kItem < kHugePage ? kSmallestPage : kHugePage;
        const size_t bytes = (size * kItem + step - 1) / step * step;
        if (bytes <= bytes_) {
            return;
        }
        items_ = static_cast<T*>(resize_pages(static_cast<void*>(items_), bytes_, bytes));
        bytes_ = bytes;
    }

    T* items_ = nullptr;
    size_t size_ = 0;
    size_t bytes_ = 0;
};

} // namespace clrscope::os
