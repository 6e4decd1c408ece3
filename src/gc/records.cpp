#include "gc/records.h"

#include "gc/link.h"

namespace clrscope::gc {

void Records::add(Record record) {
    wire::gc::Counts& shared = counts();
    ++shared.collections;
    shared.full_collections += record.generation == kOldest ? 1 : 0;
    shared.paused += record.pause;
    shared.longest_pause = std::max<Nanos>(shared.longest_pause, record.pause);

    const Lock lock(mutex_);
    const auto share = [&](Nanos paused, Nanos since) {
        return 100 * to_seconds(paused) / to_seconds(record.start + record.pause - since + 1);
    };
    record.share_so_far = share(shared.paused, start_);
    record.recent_share = share(record.pause, std::max(start_, last_[0].start + last_[0].pause));
    for (size_t generation = 0; generation <= static_cast<size_t>(record.generation);
         ++generation) {
        last_[generation] = record;
        ++counts_[generation];
    }
    if (record.generation != kOldest) {
        last_young_ = record;
    }
}

Record Records::last(int generation) {
    const Lock lock(mutex_);
    return last_[static_cast<size_t>(std::clamp(generation, 0, kOldest))];
}

Record Records::last_young() {
    const Lock lock(mutex_);
    return last_young_;
}

} // namespace clrscope::gc
