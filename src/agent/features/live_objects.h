#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// Follows objects through weak handles, and tells after each collection which of them died and
// which moved on to another generation.
class LiveObjects final : public Feature {
public:
    explicit LiveObjects(const FeatureContext& context) : context_(context) {}

    void add_needs(Needs& needs) const override {
        needs.callbacks(clr::kBasicGc);
        needs.events(clr::kRuntimeProvider, clr::kGcKeyword, clr::kInformational);
    }

    // The callback for a start comes only once when a background collection begins with a young
    // one.
    void on_event(const Event& event) override {
        if (event.is(clr::EventId::GcStart)) {
            const auto [number, generation] =
                ByteReader(event.payload).fixed<std::array<uint32_t, 2>>();
            const Lock lock(mutex_);
            running_count_ = std::min(running_count_, running_.size() - 1);
            running_[running_count_++] = {++started_, std::min<size_t>(generation, kOldest)};
        }
    }

    void on_callback(const Callback& callback) override {
        if (callback.slot == clr::callback::kGarbageCollectionFinished) {
            collection_finished();
        }
    }

    void stop(bool) override {
        const Lock lock(mutex_);
        has_stopped_ = true;
        for (const Vec<Object>& objects : by_age_) {
            for (const Object& object : objects) {
                context_.orphans->adopt(object.handle);
            }
        }
    }

    // From the callback that announces the object. `tell(block)` sends the note of its
    // allocation, and returns whether that was kept; the block is zero if it is not followed.
    template <class Tell> void follow(Address object, wire::Heap heap, const Tell& tell) {
        const clr::Handle handle = count_ < kMostObjects ? context_.runtime.weak_handle(object) : 0;
        const uint64_t block = handle != 0 ? context_.notes->new_block() : 0;
        const bool told = tell(block);
        if (handle != 0 && !(told && add(handle, block, heap))) {
            context_.runtime.free_handle(handle);
        }
    }

    // The same in two steps, for an object that the runtime has not finished: a block, or zero;
    // and then while the program is stopped, before the object can move.
    uint64_t reserve_block() { return count_ < kMostObjects ? context_.notes->new_block() : 0; }

    void follow_block(uint64_t block, Address object, wire::Heap heap) {
        if (const clr::Handle handle = context_.runtime.weak_handle(object);
            handle != 0 && !add(handle, block, heap)) {
            context_.runtime.free_handle(handle);
        }
    }

private:
    static constexpr size_t kOldest = 2;

    static size_t age_of(uint8_t generation) { return std::min<size_t>(generation, kOldest); }

    // 12 MB. They stand for a heap of 50 GB.
    static constexpr size_t kMostObjects = 500'000;

    struct Object {
        clr::Handle handle;
        uint64_t block;
        uint32_t born; // the number of collections that had started by then
        uint8_t generation;
        bool survived;
    };
    struct Collection {
        uint32_t number;
        size_t generation;
    };

    bool add(clr::Handle handle, uint64_t block, wire::Heap heap) {
        const uint8_t generation = heap == wire::Heap::Large    ? clr::kLargeGeneration
                                   : heap == wire::Heap::Pinned ? clr::kPinnedGeneration
                                                                : 0;
        const Lock lock(mutex_);
        const bool added = !has_stopped_ && by_age_[age_of(generation)].push(
                                                {handle, block, started_, generation, false});
        count_ += added ? 1 : 0;
        return added;
    }

    // Later would be too late: by the next collection an object may have been promoted and died.
    void collection_finished() {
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

    void judge(const Lock&, const Collection& collection, size_t age) {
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

    uint8_t generation_of(Address object, uint8_t otherwise) const {
        const auto* after =
            std::ranges::upper_bound(ranges_, object, {}, &clr::GenerationRange::start);
        return after != ranges_.begin() && object - after[-1].start < after[-1].reserved
                   ? static_cast<uint8_t>(after[-1].generation)
                   : otherwise;
    }

    FeatureContext context_;
    std::atomic<size_t> count_{0};
    // It is held across calls that only read or free a handle, and wait for nothing.
    Mutex mutex_;
    std::array<Vec<Object>, 3> by_age_; // large and pinned objects are collected with generation 2
    bool has_stopped_ = false;
    uint32_t started_ = 0;
    std::array<Collection, 2> running_{}; // a background collection, and one inside it
    size_t running_count_ = 0;
    Vec<clr::GenerationRange> ranges_;
    Vec<wire::BlockFate> fates_;
};

} // namespace clrscope::agent
