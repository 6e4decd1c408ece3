#pragma once

#include "base/memory.h"
#include "base/system_calls.h"

#include <string_view>
#include <sys/mman.h>
#include <sys/uio.h>

namespace clrscope::agent {

// A part of a file in memory, to which the kernel copies.
struct CopyArea {
    int file;
    size_t offset;
    const uint8_t* bytes; // where that part can be read

    CopyArea from(size_t skip) const { return {file, offset + skip, bytes + skip}; }

    // Both return how many bytes have come before the first that cannot be read, or fewer.
    size_t copy(Address address, size_t size, size_t to) const {
        return static_cast<size_t>(
            std::max(syscall(SYS_pwrite64, file, address, size, offset + to), 0L));
    }

    size_t copy(std::span<const iovec> parts, size_t to) const {
        return static_cast<size_t>(
            std::max(syscall(SYS_pwritev, file, parts.data(), parts.size(), offset + to, 0), 0L));
    }
};

template <size_t Size> class CopySpace {
public:
    CopySpace() = default;
    CopySpace(const CopySpace&) = delete;
    CopySpace& operator=(const CopySpace&) = delete;

    ~CopySpace() {
        if (mapping_ != MAP_FAILED) {
            munmap(mapping_, Size);
        }
    }

    // Returns why it cannot, or nothing.
    std::string_view open() {
        // A write past that limit would raise a signal.
        if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < Size) {
            return "its limit on the size of files is too low to follow awaits and requests";
        }
        file_ = make_memory_file("clrscope");
        if (file_ && ftruncate(file_.get(), Size) == 0) {
            mapping_ = mmap(nullptr, Size, PROT_READ, MAP_SHARED, file_.get(), 0);
        }
        return mapping_ != MAP_FAILED ? ""
                                      : "it cannot make the files in memory through which awaits "
                                        "and requests are read";
    }

    CopyArea area() const { return {file_.get(), 0, static_cast<const uint8_t*>(mapping_)}; }

private:
    Fd file_;
    void* mapping_ = MAP_FAILED;
};

} // namespace clrscope::agent
