#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

namespace clrscope {

// Items may be pointers.
// NOLINTBEGIN(bugprone-multi-level-implicit-pointer-conversion, bugprone-sizeof-expression)

// A growable array for code that runs inside the target, where running out of memory must be a
// result and not an exception.
template <class T> class Vec {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    Vec() = default;
    Vec(const Vec&) = delete;
    Vec& operator=(const Vec&) = delete;
    ~Vec() { std::free(items_); }

    void swap(Vec& other) noexcept {
        std::swap(items_, other.items_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }

    // New items are left uninitialised.
    [[nodiscard]] bool resize(size_t size) {
        if (size > capacity_ && !grow(size)) [[unlikely]] {
            return false;
        }
        size_ = size;
        return true;
    }

    bool append(std::span<const T> items) {
        const size_t old_size = size_;
        if (!resize(old_size + items.size())) {
            return false;
        }
        if (!items.empty()) {
            std::memcpy(items_ + old_size, items.data(), items.size_bytes());
        }
        return true;
    }

    bool push(const T& item) { return append({&item, 1}); }

    bool insert(size_t index, const T& item) {
        const bool pushed = push(item);
        if (pushed) {
            std::rotate(begin() + index, end() - 1, end());
        }
        return pushed;
    }

    void erase(size_t index) {
        std::copy(begin() + index + 1, end(), begin() + index);
        --size_;
    }

    void shrink(size_t size) { size_ = std::min(size, size_); }
    void clear() { size_ = 0; }

    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T* data() { return items_; }
    const T* data() const { return items_; }
    T* begin() { return items_; }
    T* end() { return items_ + size_; }
    const T* begin() const { return items_; }
    const T* end() const { return items_ + size_; }
    T& operator[](size_t index) { return items_[index]; }
    const T& operator[](size_t index) const { return items_[index]; }

private:
    [[gnu::noinline]] bool grow(size_t size) {
        const size_t capacity = std::max({size, capacity_ + capacity_ / 2, size_t{16}});
        // Not reallocarray, which calls realloc through an import that the agent may have hooked.
        void* grown =
            capacity <= SIZE_MAX / sizeof(T) ? std::realloc(items_, capacity * sizeof(T)) : nullptr;
        if (grown != nullptr) {
            items_ = static_cast<T*>(grown);
            capacity_ = capacity;
        }
        return grown != nullptr;
    }

    T* items_ = nullptr;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

// NOLINTEND(bugprone-multi-level-implicit-pointer-conversion, bugprone-sizeof-expression)

} // namespace clrscope
