#pragma once

#include <cstddef>

namespace clrscope::agent {

constexpr size_t kMostSessions = 4;
constexpr size_t kMostThreads = 32'768;

} // namespace clrscope::agent
