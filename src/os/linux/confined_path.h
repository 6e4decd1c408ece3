#pragma once

#include "base/fd.h"

#include <string>

namespace clrscope::os {

// Opens `path` as if `root` were "/": no link and no ".." leads out. It is what openat2 does with
// RESOLVE_IN_ROOT, for kernels before 5.6 and for seccomp filters that refuse that call.
Fd open_confined(const Fd& root, const std::string& path, int flags);

} // namespace clrscope::os
