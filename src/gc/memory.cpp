#include "gc/memory.h"

#include "base/page_size.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

namespace clrscope::gc {
namespace {

constexpr int kPrivate = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

void advise(Range pages, int advice) {
    if (!pages.empty()) {
        madvise(pointer_to(pages.start), pages.size(), advice);
    }
}

} // namespace

Range reserve(size_t size) {
    const void* start = mmap(nullptr, size + kHugePage, PROT_NONE, kPrivate, -1, 0);
    if (start == MAP_FAILED) {
        return {};
    }
    const Address aligned = round_up(address_of(start), kHugePage);
    return {aligned, aligned + size};
}

Address map_table(size_t size) {
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, kPrivate, -1, 0);
    if (start == MAP_FAILED) {
        return 0;
    }
    madvise(start, size, MADV_DONTDUMP);
    return address_of(start);
}

bool open_pages(Range pages) {
    return mprotect(pointer_to(pages.start), pages.size(), PROT_READ | PROT_WRITE) == 0;
}

// A new mapping also frees the page tables, which mprotect would keep.
bool close_pages(Range pages) {
    return mmap(pointer_to(pages.start), pages.size(), PROT_NONE, kPrivate | MAP_FIXED, -1, 0) !=
           MAP_FAILED;
}

void discard(Range bytes) {
    const Range pages = bytes.inner(page_size());
    // Locked pages cannot be discarded.
    if (pages.empty() || madvise(pointer_to(pages.start), pages.size(), MADV_DONTNEED) != 0) {
        fill(bytes, 0);
    } else {
        fill({bytes.start, pages.start}, 0);
        fill({pages.end, bytes.end}, 0);
    }
}

void prefer_huge_pages(Range pages) {
    advise(pages, MADV_HUGEPAGE);
}

void populate_pages(Range pages) {
    advise(pages, MADV_POPULATE_WRITE);
}

void die(const char* reason) {
    dprintf(STDERR_FILENO, "clrscope: the GC cannot go on: %s.\n", reason);
    std::abort();
}

} // namespace clrscope::gc
