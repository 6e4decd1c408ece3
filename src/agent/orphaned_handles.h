#pragma once

#include "base/sync.h"
#include "clr/profiler_info.h"

namespace clrscope::agent {

// GC handles that nothing uses any more. A native thread must not free a handle, since a
// collection may be walking the table, so they wait for the runtime's next suspension.
class OrphanedHandles {
public:
    void adopt(clr::Handle handle) {
        const Lock lock(mutex_);
        handles_.push(handle);
    }

    // Call while the runtime is suspended.
    void free_some(const clr::ProfilerInfo& runtime) {
        constexpr size_t kMostInOnePause = 20'000;
        const Lock lock(mutex_);
        const size_t kept = handles_.size() - std::min(handles_.size(), kMostInOnePause);
        for (const clr::Handle handle : std::span(handles_).subspan(kept)) {
            runtime.free_handle(handle);
        }
        handles_.shrink(kept);
        if (kept == 0) {
            Vec<clr::Handle>().swap(handles_);
        }
    }

private:
    Mutex mutex_;
    Vec<clr::Handle> handles_;
};

} // namespace clrscope::agent
