#pragma once

#include "gc/frozen_segments.h"
#include "gc/handles.h"
#include "gc/heap.h"

namespace clrscope::gc {

// Ends the process at a reference, in an object or a handle, that leads to no object's start. The
// heap has been prepared.
void verify(Heap& heap, Handles& handles, FrozenSegments& frozen);

} // namespace clrscope::gc
