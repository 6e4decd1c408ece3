#pragma once

// What check mode does between collections: it takes faults, hears of crashes, and keeps time.

#include "gc/check/moving_heap.h"
#include "gc/collector.h"

namespace clrscope::gc {

// Before the runtime is loaded. On its way to die, it passes a signal on to the handlers that it
// found, and only to those.
void watch_for_crashes();

// After the runtime has set its own signal handlers.
void start_watching(Collector& collector, MovingHeap& heap);

} // namespace clrscope::gc
