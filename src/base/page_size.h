#pragma once

#include "base/processor.h"

#include <sys/auxv.h>

namespace clrscope {

constexpr uint64_t kLargestPage = kIsArm64 ? 65'536 : kSmallestPage;

// Of the running kernel. A signal handler may ask.
inline uint64_t page_size() {
    return kLargestPage == kSmallestPage ? kSmallestPage : getauxval(AT_PAGESZ);
}

} // namespace clrscope
