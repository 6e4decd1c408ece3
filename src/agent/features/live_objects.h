#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// Follows objects through weak handles, and tells after each collection which of them died and
// which moved on to another generation.
class LiveObjects final : public Feature {
public:
    explicit LiveObjects(const FeatureContext& context) : context_(context) {}

    void add_needs(Needs& needs) const override;
    void on_event(const Event& event) override;
    void on_callback(const Callback& callback) override;
    void stop(bool process_exits) override;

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
    void follow_block(uint64_t block, Address object, wire::Heap heap);

private:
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

    bool add(clr::Handle handle, uint64_t block, wire::Heap heap);

    void collection_finished();
    void judge(const Lock&, const Collection& collection, size_t age);
    uint8_t generation_of(Address object, uint8_t otherwise) const;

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
