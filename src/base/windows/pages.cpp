#include "base/windows/api.h"

#include <sys/mman.h>

void* mmap(std::nullptr_t, size_t size, int, int, int, int) {
    return VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void munmap(void* start, size_t) {
    VirtualFree(start, 0, MEM_RELEASE);
}
