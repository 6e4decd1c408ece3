#pragma once

// Only zeroed memory of no file, and without advice.

#include <cstddef>

enum {
    PROT_READ,
    PROT_WRITE,
    MAP_PRIVATE,
    MAP_ANONYMOUS,
    MAP_NORESERVE,
    MADV_NOHUGEPAGE,
    MADV_DONTDUMP
};
#define MAP_FAILED nullptr

void* mmap(std::nullptr_t, size_t size, int, int, int, int);
void munmap(void* start, size_t);
inline void madvise(void*, size_t, int) {}
