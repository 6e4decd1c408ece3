#include "os/column.h"

#include "base/page_size.h"

#include <sys/mman.h>

#include <new>

namespace clrscope::os {

void* resize_pages(void* start, size_t old_size, size_t new_size) {
    start = start != nullptr ? mremap(start, old_size, new_size, MREMAP_MAYMOVE)
                             : mmap(nullptr, new_size, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        throw std::bad_alloc();
    }
    // Graph algorithms jump about, and would otherwise miss the TLB at every step.
    madvise(start, new_size, MADV_HUGEPAGE);
    madvise(start, new_size, MADV_DONTFORK);
    return start;
}

void free_pages(void* start, size_t size) {
    munmap(start, size);
}

void discard_pages(Address start, Address end) {
    const Address first = (start + page_size() - 1) / page_size();
    if (const Address last = end / page_size(); first < last) {
        madvise(pointer_to(first * page_size()), (last - first) * page_size(), MADV_DONTNEED);
    }
}

void share_pages_with_forks(void* start, size_t size) {
    madvise(start, size, MADV_DOFORK);
}

} // namespace clrscope::os
