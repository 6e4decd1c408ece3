#pragma once

#include "base/clock.h"

#include <utility>

namespace clrscope {

// A handle of Windows, which has 32 significant bits. It has the interface of Fd.
class OwnedHandle {
public:
    OwnedHandle() = default;
    explicit OwnedHandle(int number) : number_(number) {}
    // Of a call that fails with null or with INVALID_HANDLE_VALUE.
    explicit OwnedHandle(void* handle)
        : number_(static_cast<int>(reinterpret_cast<intptr_t>(handle))) {}
    OwnedHandle(OwnedHandle&& other) noexcept : number_(other.release()) {}
    OwnedHandle& operator=(OwnedHandle&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~OwnedHandle();

    int get() const { return number_; }
    void* handle() const { return reinterpret_cast<void*>(intptr_t{number_}); }
    explicit operator bool() const { return number_ != 0 && number_ != -1; }
    int release() { return std::exchange(number_, 0); }

private:
    int number_ = 0;
};

// It keeps to fractions of a millisecond, from Windows 10 1803 on.
class Timer {
public:
    Timer();
    // Returns the handle to wait for.
    void* start(Nanos time) const;
    explicit operator bool() const { return static_cast<bool>(timer_); }

private:
    OwnedHandle timer_;
};

} // namespace clrscope
