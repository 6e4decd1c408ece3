#pragma once

// What glibc 2.17 has no function for.

#include "base/fd.h"

#include <linux/memfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

namespace clrscope {

inline int ask_own_tid() {
    return static_cast<int>(syscall(SYS_gettid));
}

inline Fd make_memory_file(const char* name) {
    return Fd(static_cast<int>(syscall(SYS_memfd_create, name, MFD_CLOEXEC)));
}

inline bool read_status(const Fd& file, struct stat& status) {
    return syscall(SYS_fstat, file.get(), &status) == 0;
}

// Linux has one call for it from 5.9.
inline void close_between(unsigned first, unsigned end) {
    if (first >= end || syscall(SYS_close_range, first, end - 1, 0U) == 0) {
        return;
    }
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    for (unsigned fd = first; fd < std::min<rlim_t>(end, limit.rlim_cur); ++fd) {
        close(static_cast<int>(fd));
    }
}

} // namespace clrscope
