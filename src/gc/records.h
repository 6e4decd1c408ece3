#pragma once

#include "base/sync.h"
#include "gc/heap.h"
#include "gc/link.h"

namespace clrscope::gc {

// As in the runtime's GCStart event.
enum class Reason : uint8_t { Allocation = 0, Induced = 1, OutOfSpace = 5, Timer = 8 };

// One collection, as System.GC describes it.
struct Record {
    uint64_t index = 0; // from 1
    int generation = 0;
    Nanos start = 0;
    Nanos pause = 0;
    Sizes before{}, after{};
    uint64_t committed = 0;
    uint64_t kept_bytes = 0;
    uint64_t pins = 0;
    uint64_t due_finalizers = 0;
    uint64_t used_memory = 0; // of the machine
    // Percentages of time spent in pauses: since the start, and since the collection before.
    double share_so_far = 0;
    double recent_share = 0;
};

class Records {
public:
    void add(Record record) {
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
        record.recent_share =
            share(record.pause, std::max(start_, last_[0].start + last_[0].pause));
        for (size_t generation = 0; generation <= static_cast<size_t>(record.generation);
             ++generation) {
            last_[generation] = record;
            ++counts_[generation];
        }
        if (record.generation != kOldest) {
            last_young_ = record;
        }
    }

    // The last that collected this generation or an older one, or the last young one.
    Record last(int generation = 0) {
        const Lock lock(mutex_);
        return last_[static_cast<size_t>(std::clamp(generation, 0, kOldest))];
    }

    Record last_young() {
        const Lock lock(mutex_);
        return last_young_;
    }

    uint64_t count(int generation) const {
        return generation >= 0 && generation <= kOldest
                   ? counts_[static_cast<size_t>(generation)].load()
                   : 0;
    }

private:
    Mutex mutex_;
    Nanos start_ = monotonic_now();
    std::array<Record, kOldest + 1> last_{};
    Record last_young_;
    std::array<std::atomic<uint64_t>, kOldest + 1> counts_{};
};

} // namespace clrscope::gc
