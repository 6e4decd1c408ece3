#pragma once

// What glibc 2.17 has no function for.

#include "base/fd.h"

#include <linux/memfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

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

} // namespace clrscope
