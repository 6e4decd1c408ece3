#pragma once

#include "agent/features/allocation_budget.h"
#include "agent/features/allocation_note.h"
#include "agent/features/allocator_hook.h"
#include "agent/features/live_objects.h"

namespace clrscope::agent {

// Turns what the allocator's hook picks into notes. An object has no type yet at that time, and no
// handle can be made there, so its address is kept until the program is next stopped.
class PickedObjects final : allocator_hook::Listener {
public:
    // `live` may be null.
    PickedObjects(const FeatureContext& context, LiveObjects* live, AllocationBudget& budget)
        : context_(context), live_(live), budget_(&budget) {}

    // Nothing is told until `take_over`.
    void start() {
        is_on_ = true;
        allocator_hook::connect(*this, *context_.suspensions,
                                context_.runtime.address_in_runtime());
    }
    void take_over() { has_taken_over_ = true; }

    bool is_on() const { return is_on_; }
    bool has_taken_over() const { return has_taken_over_.load(); }
    // Whether the hook has ever picked anything for it.
    bool has_picked() const { return has_picked_.load(); }

    // Gives every queued note its type. Call it before the queue is drained.
    // An object lacks its type only for a few instructions, unless its thread has lost the CPU.
    void name_all() {
        const Nanos deadline = monotonic_now() + kSecond;
        while (!name_finished(Lock(mutex_), monotonic_now() > deadline)) {
            sleep_for(kMillisecond / 20);
        }
    }

    void stop() {
        {
            const Lock lock(mutex_);
            if (!is_on_.exchange(false)) {
                return;
            }
        }
        name_all();
        allocator_hook::disconnect(*this);
    }

private:
    struct Object {
        Address address;
        uint64_t* numbers; // of its note, until that has its type
        uint64_t block;
        wire::Heap heap;
    };

    void on_picked(Address object, uint64_t size, wire::Heap heap, uint64_t bits) override {
        has_picked_.store(true, std::memory_order_relaxed);
        const auto halvings = has_taken_over()
                                  ? budget_->keep(size, bits, context_.notes->has_large_backlog())
                                  : std::nullopt;
        if (!halvings) {
            return;
        }
        const Nanos start = monotonic_now();
        add(object, {0, heap, size, wire::Weighing::Poisson, clr::kMeanBytesPerSample, *halvings});
        budget_->add_cost(monotonic_now() - start);
    }

    bool on_each(Address object, uint64_t size, wire::Heap heap) override {
        const bool has_room = wait_for_room();
        if (has_taken_over()) {
            add(object, {0, heap, size, wire::Weighing::Exact, size});
        }
        return has_room;
    }

    // The program has asked for a count, which must not become an estimate on a busy machine.
    bool wait_for_room() const {
        const Notes& notes = *context_.notes;
        if (notes.has_large_backlog()) {
            const Nanos deadline = monotonic_now() + kSecond;
            while (notes.has_large_backlog() && !notes.is_closing() && is_on_) {
                if (monotonic_now() > deadline) {
                    return false;
                }
                wake_session(notes.sampler());
                sleep_for(kMillisecond);
            }
        }
        return true;
    }

    void add(Address object, const AllocationNote::What& what) {
        const uint64_t block = live_ != nullptr ? live_->reserve_block() : 0;
        const AllocationNote note(what, block);
        context_.notes->with_stack(Notes::Frames::Program, [&](const StackWalk& walk) {
            const Lock lock(mutex_);
            if (uint64_t* numbers = is_on_ ? context_.notes->place(note.note(), &walk) : nullptr) {
                objects_.push({object, numbers, block, what.heap});
            }
        });
    }

    void on_program_stopped() override {
        const Lock lock(mutex_);
        name_finished(lock, true);
        for (const Object& object : objects_) {
            if (object.block != 0) {
                live_->follow_block(object.block, object.address, object.heap);
            }
        }
        objects_.clear();
        named_ = 0;
    }

    // False if an object still has no type. With `gives_up`, its note then stays without one.
    bool name_finished(const Lock&, bool gives_up) {
        bool has_all = true;
        for (Object& object : std::span(objects_).subspan(named_)) {
            if (object.numbers != nullptr) {
                const Address type = std::atomic_ref(*pointer_to<Address>(object.address)).load();
                Notes::subject_of(object.numbers).id = type;
                object.numbers = type != 0 || gives_up ? nullptr : object.numbers;
            }
            has_all = has_all && object.numbers == nullptr;
            named_ += has_all ? 1 : 0;
        }
        return has_all;
    }

    FeatureContext context_;
    LiveObjects* live_;
    AllocationBudget* budget_;
    std::atomic<bool> has_picked_{false};
    std::atomic<bool> has_taken_over_{false};
    // A stop of the program waits for it, so no object moves while it is held.
    Mutex mutex_;
    std::atomic<bool> is_on_{false};
    Vec<Object> objects_;
    size_t named_ = 0; // the first so many
};

} // namespace clrscope::agent
