#pragma once

#include <sys/mman.h>

namespace clrscope {

// A T for which zeroed memory is the starting state, in pages of its own. They cost nothing until
// touched, and go back to the system whole.
template <class T> class Pages {
public:
    Pages() {
        void* start = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (start != MAP_FAILED) {
            madvise(start, sizeof(T), MADV_NOHUGEPAGE);
            madvise(start, sizeof(T), MADV_DONTDUMP);
            object_ = static_cast<T*>(start);
        }
    }
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;
    ~Pages() {
        if (object_ != nullptr) {
            munmap(object_, sizeof(T));
        }
    }

    explicit operator bool() const { return object_ != nullptr; }
    T& operator*() const { return *object_; }
    T* operator->() const { return object_; }

private:
    T* object_ = nullptr;
};

} // namespace clrscope
