#pragma once

#include "base/fd.h"

#include <string>

namespace clrscope {

// Opens `path` as if `root` were "/": no link and no ".." leads out. It is what openat2 does with
// RESOLVE_IN_ROOT, for kernels before 5.6 and for seccomp filters that refuse that call.
Fd open_confined(const Fd& root, const std::string& path, int flags);

// A folder to confine paths to. If it cannot be opened, the result is one in which nothing opens.
Fd open_as_root(const std::string& folder);

} // namespace clrscope
