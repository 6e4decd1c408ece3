#include "formats/collection_assembler.h"

#include "clr/profiler_callback.h"

namespace clrscope::formats {
namespace {

using clr::EventId;
using namespace profile;

// The runtime's events give other numbers to the reasons than its callbacks do.
constexpr uint32_t kSuspendForGc = 1;
constexpr uint32_t kSuspendForGcPreparation = 6;
constexpr uint32_t kConcurrentMechanism = 1;
constexpr uint32_t kCompactionMechanism = 2;

void read_global_history(ByteReader& fields, CollectionAssembler::Assembled& into) {
    fields.fixed<uint64_t>(); // the budget of generation 0
    into.collection.heaps = fields.fixed<uint32_t>();
    fields.take(3 * sizeof(uint32_t)); // generation, reductions, reason
    const auto mechanisms = fields.fixed<uint32_t>();
    into.collection.compacted = (mechanisms & kCompactionMechanism) != 0;
    // One that was announced as a background collection may block after all.
    if (into.collection.kind == CollectionKind::Background &&
        (mechanisms & kConcurrentMechanism) == 0) {
        into.collection.kind = CollectionKind::Blocking;
    }
    fields.fixed<uint16_t>(); // the runtime's instance
    into.latency_mode = fields.fixed<uint32_t>();
}

template <class Word> void add_heap_history(ByteReader& fields, Collection& into) {
    struct Stored {
        Word size_before, free_list_before, free_objects_before;
        Word size_after, free_list_after, free_objects_after;
        Word promoted_into, pinned_survived, other_survived, budget;
    };
    fields.take(sizeof(uint16_t) + 7 * sizeof(Word) + 6 * sizeof(uint32_t));
    const size_t count = std::min<size_t>(fields.fixed<uint32_t>(), kFrozenGeneration);
    for (size_t generation = 0; generation < count; ++generation) {
        const auto stored = fields.fixed<Stored>();
        into.sizes.resize(std::max(into.sizes.size(), generation + 1));
        GenerationSizes& sizes = into.sizes[generation];
        const uint64_t free = stored.free_list_after + stored.free_objects_after;
        sizes.before +=
            elapsed(stored.free_list_before + stored.free_objects_before, stored.size_before);
        sizes.after += elapsed(free, stored.size_after);
        sizes.free += free;
        sizes.pinned += stored.pinned_survived;
    }
}

using ByGeneration = std::array<uint64_t, kFrozenGeneration>;

void read_heap_stats(ByteReader& fields, const ByGeneration& before, Collection& into) {
    ByGeneration after{};
    ByGeneration survived{};
    for (size_t generation = 0; generation <= kLargeGeneration; ++generation) {
        after[generation] = fields.fixed<uint64_t>();
        survived[generation] = fields.fixed<uint64_t>();
    }
    fields.take(2 * sizeof(uint64_t)); // for finalization
    into.pinned_objects = fields.fixed<uint32_t>();
    fields.take(2 * sizeof(uint32_t) + sizeof(uint16_t)); // sync blocks, handles, instance
    after[kPinnedGeneration] = fields.fixed<uint64_t>();
    // The server collector tells no history of a background collection.
    into.includes_free = into.sizes.empty();
    for (size_t generation = 0; into.includes_free && generation < after.size(); ++generation) {
        into.sizes.push_back(
            {into.generation == kOldestGeneration ? before[generation] : 0, after[generation]});
    }
    for (size_t generation = 0; generation < into.sizes.size(); ++generation) {
        GenerationSizes& sizes = into.sizes[generation];
        // The runtime leaves out the pinned heap, and for a background collection it repeats the
        // young generations of the one before.
        const bool collected =
            generation < kOldestGeneration
                ? generation <= into.generation && into.kind != CollectionKind::Background
                : into.generation == kOldestGeneration;
        sizes.survived = generation == kPinnedGeneration ? sizes.after : survived[generation];
        sizes.survived = collected ? sizes.survived : 0;
        sizes.pinned = collected ? sizes.pinned : 0;
    }
}

} // namespace

CollectionAssembler::Running* CollectionAssembler::innermost() {
    for (size_t index = running_.size(); index-- > 0;) {
        if (!running_[index].told_all) {
            return &running_[index];
        }
    }
    return nullptr;
}

void CollectionAssembler::add(const Event& event) {
    ByteReader fields(event.payload);
    Running* current = innermost();
    if (event.id == EventId::GcTriggered) {
        trigger_ = event;
    } else if (event.id == EventId::SuspendBegin) {
        const auto reason = fields.fixed<uint32_t>();
        if (reason == kSuspendForGc || reason == kSuspendForGcPreparation) {
            suspending_[event.thread] = event.time;
        }
    } else if (event.id == EventId::SuspendEnd) {
        suspended(event);
    } else if (event.id == EventId::RestartBegin && pause_) {
        pause_->ending = true;
    } else if (event.id == EventId::RestartEnd && pause_ && pause_->ending) {
        end_pause(event.time);
    } else if (event.id == EventId::GcStart) {
        start(event, fields);
    } else if (current == nullptr) {
        return; // of one that began before the recording
    } else if (event.id == EventId::GlobalHeapHistory) {
        read_global_history(fields, *current);
    } else if (event.id == EventId::PerHeapHistory) {
        (pointer_size_ == sizeof(uint32_t)
             ? add_heap_history<uint32_t>
             : add_heap_history<uint64_t>)(fields, current->collection);
    } else if (event.id == EventId::GcEnd &&
               fields.fixed<uint32_t>() == current->collection.number) {
        current->ended = true;
        current->collection.duration = elapsed(current->collection.time, event.time);
    } else if (event.id == EventId::HeapStats && current->ended) {
        read_heap_stats(fields, sizes_at_start_, current->collection);
        current->told_all = true;
        finish();
    }
}

void CollectionAssembler::add_regions(std::vector<Region> regions) {
    if (Running* current = innermost()) {
        current->regions = std::move(regions);
    }
}

void CollectionAssembler::add_regions_at_start(const std::vector<Region>& regions) {
    sizes_at_start_ = {};
    for (const Region& region : regions) {
        sizes_at_start_.at(region.generation) += region.size;
    }
}

void CollectionAssembler::start(const Event& event, ByteReader& fields) {
    Collection started;
    started.time = event.time;
    started.number = fields.fixed<uint32_t>();
    // .NET Framework sends two versions of this event.
    if (!running_.empty() && running_.back().collection.number == started.number) {
        return;
    }
    started.generation =
        static_cast<uint8_t>(std::min<uint32_t>(fields.fixed<uint32_t>(), kOldestGeneration));
    started.reason = fields.fixed<uint32_t>();
    started.kind = static_cast<CollectionKind>(std::min(fields.fixed<uint32_t>(), 2U));
    started.thread = trigger_ ? trigger_->thread : event.thread;
    started.stack = trigger_ ? trigger_->stack : StackId::Empty;
    // Only a background collection can still be running; the end of any other was lost.
    std::erase_if(running_, [&](const Running& other) {
        return !other.told_all && (other.collection.kind != CollectionKind::Background ||
                                   started.generation == kOldestGeneration);
    });
    if (pause_) {
        // A pause in which a second collection starts is that one's from here on.
        if (pause_->collection) {
            end_pause(event.time);
            pause_ = Pause{event.time, {}};
        }
        pause_->collection = started.number;
    }
    running_.push_back({{std::move(started), {}, {}}});
}

void CollectionAssembler::suspended(const Event& event) {
    end_pause(event.time);
    if (const auto begun = suspending_.extract(event.thread)) {
        pause_ = Pause{begun.mapped(), {}};
    }
}

void CollectionAssembler::end_pause(Nanos time) {
    if (const std::optional<Pause> pause = std::exchange(pause_, std::nullopt)) {
        const auto owner = std::ranges::find_if(running_, [&](const Running& each) {
            return pause->collection ? each.collection.number == *pause->collection
                                     : each.collection.kind == CollectionKind::Background;
        });
        if (owner != running_.end()) {
            owner->collection.pauses.push_back(elapsed(pause->start, time));
        }
        finish();
    }
}

void CollectionAssembler::finish() {
    for (size_t index = running_.size(); index-- > 0;) {
        Running& each = running_[index];
        if (each.told_all && !(pause_ && pause_->collection == each.collection.number)) {
            finished_.push_back(std::move(each));
            running_.erase(running_.begin() + static_cast<long>(index));
        }
    }
}

} // namespace clrscope::formats
