#pragma once

#include "base/sync.h"
#include "gc/memory.h"

namespace clrscope::gc {

// Where the runtime keeps objects that never die, such as string literals.
class FrozenSegments {
public:
    bool add(Range segment) {
        const Lock lock(mutex_);
        return segments_.push(segment);
    }

    void remove(Address start) {
        const Lock lock(mutex_);
        drop_if(segments_, 0, [&](Range segment) { return segment.start == start; });
    }

    bool holds(Address address) {
        const Lock lock(mutex_);
        return std::ranges::any_of(segments_, [&](Range each) { return each.contains(address); });
    }

private:
    Mutex mutex_;
    Vec<Range> segments_;
};

} // namespace clrscope::gc
