#include "agent/features/live_objects.h"

namespace clrscope::agent {
namespace {

constexpr size_t kOldest = 2;

size_t age_of(uint8_t generation) {
    return std::min<size_t>(generation, kOldest);
}

} // namespace

bool LiveObjects::add(clr::Handle handle, uint64_t block, wire::Heap heap) {
    const uint8_t generation = heap == wire::Heap::Large    ? clr::kLargeGeneration
                               : heap == wire::Heap::Pinned ? clr::kPinnedGeneration
                                                            : 0;
    const Lock lock(mutex_);
    const bool added = !has_stopped_ && by_age_[age_of(generation)].push(
                                            {handle, block, started_, generation, false});
    count_ += added ? 1 : 0;
    return added;
}

void LiveObjects::follow_block(uint64_t block, Address object, wire::Heap heap) {
    if (const clr::Handle handle = context_.runtime.weak_handle(object);
        handle != 0 && !add(handle, block, heap)) {
        context_.runtime.free_handle(handle);
    }
}

void LiveObjects::add_needs(Needs& needs) const {
    needs.callbacks(clr::kBasicGc);
    needs.events(clr::kRuntimeProvider, clr::kGcKeyword, clr::kInformational);
}

// The callback for a start comes only once when a background collection begins with a young one.
void LiveObjects::on_event(const Event& event) {
    if (event.is(clr::EventId::GcStart)) {
        const auto [number, generation] =
            ByteReader(event.payload).fixed<std::array<uint32_t, 2>>();
        const Lock lock(mutex_);
        running_count_ = std::min(running_count_, running_.size() - 1);
        running_[running_count_++] = {++started_, std::min<size_t>(generation, kOldest)};
    }
}

void LiveObjects::on_callback(const Callback& callback) {
    if (callback.slot == clr::callback::kGarbageCollectionFinished) {
        collection_finished();
    }
}

// Later would be too late: by the next collection an object may have been promoted and died.
void LiveObjects::collection_finished() {
    const Lock lock(mutex_);
    // One that began before the session can show deaths, but no survival.
    const Collection collection =
        running_count_ > 0 ? running_[--running_count_] : Collection{0, kOldest};
    context_.runtime.generation_ranges(ranges_);
    std::ranges::sort(ranges_, {}, &clr::GenerationRange::start);
    fates_.clear();
    for (size_t age = collection.generation + 1; age-- > 0;) {
        judge(lock, collection, age);
    }
    context_.notes->add_fates(fates_);
}

void LiveObjects::judge(const Lock&, const Collection& collection, size_t age) {
    const Nanos now = monotonic_now();
    Vec<Object>& objects = by_age_[age];
    size_t kept = 0;
    for (Object object : objects) {
        const Address address = context_.runtime.object_of(object.handle);
        if (address == 0) {
            fates_.push({now, object.block, wire::Fate::Died, object.generation});
            context_.runtime.free_handle(object.handle);
            --count_;
            continue;
        }
        if (object.born < collection.number) {
            const uint8_t generation = generation_of(address, object.generation);
            if (generation != object.generation || !object.survived) {
                fates_.push({now, object.block, wire::Fate::Survived, generation});
            }
            object.generation = generation;
            object.survived = true;
        }
        const size_t new_age = age_of(object.generation);
        if (new_age == age || !by_age_[new_age].push(object)) {
            objects[kept++] = object;
        }
    }
    objects.shrink(kept);
}

uint8_t LiveObjects::generation_of(Address object, uint8_t otherwise) const {
    const auto* after = std::ranges::upper_bound(ranges_, object, {}, &clr::GenerationRange::start);
    return after != ranges_.begin() && object - after[-1].start < after[-1].reserved
               ? static_cast<uint8_t>(after[-1].generation)
               : otherwise;
}

void LiveObjects::stop(bool) {
    const Lock lock(mutex_);
    has_stopped_ = true;
    for (const Vec<Object>& objects : by_age_) {
        for (const Object& object : objects) {
            context_.orphans->adopt(object.handle);
        }
    }
}

} // namespace clrscope::agent
