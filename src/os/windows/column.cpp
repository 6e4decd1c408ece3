#include "os/column.h"

#include "os/windows/system.h"

#include <new>

namespace clrscope::os {

// Windows cannot move pages, so room to grow is reserved behind them.
void* resize_pages(void* start, size_t old_size, size_t new_size) {
    constexpr size_t kRoomToGrow = 16;
    MEMORY_BASIC_INFORMATION last{};
    if (start != nullptr &&
        VirtualQuery(static_cast<char*>(start) + new_size - 1, &last, sizeof last) != 0 &&
        last.AllocationBase == start) {
        return VirtualAlloc(start, new_size, MEM_COMMIT, PAGE_READWRITE) != nullptr
                   ? start
                   : throw std::bad_alloc();
    }
    void* moved = VirtualAlloc(nullptr, new_size * kRoomToGrow, MEM_RESERVE, PAGE_READWRITE);
    if (moved == nullptr || VirtualAlloc(moved, new_size, MEM_COMMIT, PAGE_READWRITE) == nullptr) {
        free_pages(moved, 0);
        throw std::bad_alloc();
    }
    if (start != nullptr) {
        std::memcpy(moved, start, old_size);
        free_pages(start, old_size);
    }
    return moved;
}

void free_pages(void* start, size_t) {
    VirtualFree(start, 0, MEM_RELEASE);
}

void discard_pages(Address start, Address end) {
    const Address first = (start + kSmallestPage - 1) / kSmallestPage * kSmallestPage;
    if (const Address last = end / kSmallestPage * kSmallestPage; first < last) {
        VirtualAlloc(pointer_to(first), last - first, MEM_RESET, PAGE_READWRITE);
    }
}

// A worker is a thread here.
void share_pages_with_forks(void*, size_t) {}

} // namespace clrscope::os
