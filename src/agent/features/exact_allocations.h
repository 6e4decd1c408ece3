#pragma once

#include "agent/features/allocation_note.h"
#include "agent/features/live_objects.h"
#include "agent/features/open_notes.h"

#include <bit>

namespace clrscope::agent {

// Every allocation. Those of one thread, stack, type and size class add up in one note for as
// long as it waits in the queue.
class ExactAllocations final : public Feature {
public:
    // `live` may be null.
    ExactAllocations(const FeatureContext& context, LiveObjects* live)
        : runtime_(context.runtime), notes_(context.notes), live_(live) {}

    void add_needs(Needs& needs) const override {
        needs.callbacks(clr::kEnableObjectAllocated | clr::kMonitorObjectAllocated);
    }

    void on_callback(const Callback& callback) override {
        if (callback.slot != clr::callback::kObjectAllocated || is_frozen(callback.arguments[0])) {
            return;
        }
        const Address object = callback.arguments[0];
        const uint64_t size = runtime_.object_size(object);
        const AllocationNote::What what{callback.arguments[1], heap_of(size), padded_size(size)};
        notes_->with_stack(Notes::Frames::Program, [&](const StackWalk& walk) {
            count(what, walk);
            if (live_ != nullptr) {
                follow_some(object, what, walk);
            }
        });
    }

    void before_drain() override { open_.close(); }

private:
    // An exact count is worth a wait, but a client that has stalled must not stall the program.
    static constexpr Nanos kLongestWait = 2 * kSecond;
    static constexpr uint64_t kFollowedInterval = 131'072;

    void count(const AllocationNote::What& what, const StackWalk& walk) {
        OpenNotes::Key key(walk);
        key.add(what.type).add((std::bit_width(what.size - 1) << 8U) |
                               static_cast<uint64_t>(what.heap));
        for (Nanos deadline = 0; !try_count(what, walk, key);) {
            const Nanos now = monotonic_now();
            deadline = deadline != 0 ? deadline : now + kLongestWait;
            if (!walk || gave_up_ || notes_->is_closing() || now >= deadline) {
                gave_up_ = gave_up_ || now >= deadline;
                notes_->count_loss(wire::Loss::Objects, what.size);
                return;
            }
            sleep_for(kMillisecond / 10);
        }
        if (!walk.is_finished()) {
            // Until the session's thread has learnt the rules, each of these copies its stack.
            wake_session(notes_->sampler());
        }
    }

    bool try_count(const AllocationNote::What& what, const StackWalk& walk,
                   const OpenNotes::Key& key) {
        const auto merge = [&](uint64_t* numbers) {
            ++numbers[AllocationNote::kCountAt];
            numbers[AllocationNote::kSizeAt] += what.size;
        };
        return open_.count(key, merge, [&] {
            uint64_t* numbers = notes_->try_add(AllocationNote(what, 0).note(), &walk);
            if (numbers != nullptr) {
                gave_up_.store(false, std::memory_order_relaxed);
            }
            return numbers;
        });
    }

    // A handle for every object would make each collection many times longer.
    void follow_some(Address object, AllocationNote::What what, const StackWalk& walk) {
        if (random_bits(object) % kFollowedInterval < what.size) {
            what.weighing = wire::Weighing::FollowedOnly;
            what.amount = kFollowedInterval;
            live_->follow(object, what.heap, [&](uint64_t block) {
                return notes_->add(AllocationNote(what, block).note(), &walk);
            });
        }
    }

    wire::Heap heap_of(uint64_t size) {
        // The runtime does not know it yet when the agent starts.
        if (large_size_.load(std::memory_order_relaxed) == 0) {
            large_size_ = runtime_.large_object_size();
        }
        return size >= large_size_.load(std::memory_order_relaxed) ? wire::Heap::Large
                                                                   : wire::Heap::Small;
    }

    // The runtime announces these too, but does not count them as allocated. Asking takes a lock,
    // and its answer holds for a whole block, since frozen segments are made of such blocks.
    bool is_frozen(Address object) {
        const Address block = object >> 16U;
        std::atomic<Address>& known = ordinary_blocks_[block % ordinary_blocks_.size()];
        if (known.load(std::memory_order_relaxed) == block) {
            return false;
        }
        const bool frozen = runtime_.is_frozen(object);
        known.store(frozen ? 0 : block, std::memory_order_relaxed);
        return frozen;
    }

    clr::ProfilerInfo runtime_;
    Notes* notes_;
    LiveObjects* live_;
    std::atomic<uint64_t> large_size_{0};
    std::atomic<bool> gave_up_{false};
    std::array<std::atomic<Address>, 256> ordinary_blocks_{};
    OpenNotes open_;
};

} // namespace clrscope::agent
