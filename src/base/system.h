#pragma once

namespace clrscope {

// The system that this build runs on. It says nothing of where a file comes from.
constexpr bool kIsWindows = CLRSCOPE_IS_WINDOWS != 0;

} // namespace clrscope
