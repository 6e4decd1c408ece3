#pragma once

#include <cstddef>
#include <functional>

namespace clrscope::os {

size_t lane_count();

// Calls `work(index, lane)` for every index below `count`, on up to lane_count() threads. Calls
// with the same lane never overlap. The first exception ends the work and is thrown here.
void in_parallel(size_t count, const std::function<void(size_t, size_t)>& work);

} // namespace clrscope::os
