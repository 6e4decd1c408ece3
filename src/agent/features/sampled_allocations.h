#pragma once

#include "agent/features/allocation_note.h"
#include "agent/features/picked_objects.h"

namespace clrscope::agent {

// A sample of the allocations. From .NET 10 on, the runtime picks them at random, and the
// allocator's hook takes over only if they come too often. Before that the runtime picks whichever
// refills a thread's buffer after 100 KB, which favours some stacks, so those ticks only serve
// until the allocator has been hooked. Assertions need the hook, so they use ticks on any runtime.
class SampledAllocations final : public Feature {
public:
    // `live` may be null.
    SampledAllocations(const FeatureContext& context, LiveObjects* live, uint64_t features)
        : context_(context), live_(live), random_(context.runtime.traits().samples_allocations &&
                                                  (features & wire::kAssertions) == 0),
          budget_(read_clock(CLOCK_PROCESS_CPUTIME_ID),
                  (features & (wire::kContexts | wire::kRequests)) != 0
                      ? AllocationBudget::kFirstSamplesWithContexts
                      : AllocationBudget::kFirstSamples),
          picked_(context, live, budget_) {}

    void add_needs(Needs& needs) const override {
        if (random_) {
            needs.events(clr::kRuntimeProvider, clr::kAllocationSamplingKeyword,
                         clr::kInformational);
        } else if (!allocator_hook::works()) {
            needs.events(clr::kRuntimeProvider, clr::kGcKeyword, clr::kVerbose);
        }
    }

    void on_event(const Event& event) override {
        if (random_ && event.is(clr::EventId::AllocationSampled) && !picked_.has_taken_over()) {
            on_allocation(event);
        } else if (!random_ && event.is(clr::EventId::AllocationTick) && !allocator_hook::works()) {
            find_allocator();
            on_allocation(event);
        } else if (is_seeking() && event.is(clr::EventId::GcTriggered) &&
                   clr::is_for_allocation(ByteReader(event.payload).fixed<uint32_t>())) {
            find_allocator();
        }
    }

    void start() override {
        if (!random_) {
            picked_.take_over();
            picked_.start();
        }
    }

    void on_batch(Nanos) override { budget_.review(read_clock(CLOCK_PROCESS_CPUTIME_ID)); }

    bool take_need_for_other_events() override {
        if (budget_.are_events_costly() && !picked_.is_on()) {
            picked_.start();
            return true;
        }
        if (is_seeking() && picked_.has_picked()) {
            picked_.take_over();
            return true;
        }
        return false;
    }

    void change_events() override {
        if (is_seeking()) {
            // A GC that an allocation sets off shows where the allocator is.
            Subscription collections{{}, clr::kGcKeyword, clr::kInformational};
            collections.provider.append(clr::kRuntimeProvider);
            context_.subscriptions->add_one(context_.slot, collections);
        } else {
            context_.subscriptions->remove_one(context_.slot, clr::kRuntimeProvider,
                                               clr::kAllocationSamplingKeyword);
        }
    }

    void before_drain() override { picked_.name_all(); }
    void stop(bool) override { picked_.stop(); }

private:
    bool is_seeking() const { return picked_.is_on() && !picked_.has_taken_over(); }

    void find_allocator() const {
        context_.notes->with_own_stack([](const unwind::Registers&, unwind::StackView stack,
                                          LastWalk*) { allocator_hook::learn_from_stack(stack); });
    }

    // The object has no method table yet, so its type and size come from the payload.
    void on_allocation(const Event& event) {
        AllocationNote::What what;
        ByteReader fields(event.payload);
        fields.take(random_ ? 0 : sizeof(uint32_t)); // the amount, cut to 32 bits
        const auto kind = fields.fixed<uint32_t>();
        fields.fixed<uint16_t>(); // the runtime's instance
        what.weighing = random_ ? wire::Weighing::Poisson : wire::Weighing::Tick;
        what.amount = random_ ? clr::kMeanBytesPerSample : fields.fixed<uint64_t>();
        what.type = fields.fixed<clr::ClassId>();
        // The type's name lies in between.
        const size_t tail = (random_ ? 3 : 2) * sizeof(uint64_t);
        fields.take(fields.remaining() - tail);
        const auto object = fields.fixed<Address>();
        what.size = padded_size(fields.fixed<uint64_t>());
        what.heap = static_cast<wire::Heap>(kind);
        if (!fields.ok() || event.version != (random_ ? 0 : 4) || what.heap > wire::Heap::Pinned) {
            context_.notes->count_loss(wire::Loss::Objects, clr::kMeanBytesPerSample);
            return;
        }
        const auto halvings =
            budget_.keep(what.size, random_bits(object), context_.notes->has_large_backlog());
        if (!halvings) {
            return;
        }
        what.halvings = *halvings;
        const Nanos start = monotonic_now();
        const auto tell = [&](uint64_t block) {
            return context_.notes->add_with_stack(AllocationNote(what, block).note(),
                                                  Notes::Frames::Program);
        };
        if (live_ != nullptr) {
            live_->follow(object, what.heap, tell);
        } else {
            tell(0);
        }
        budget_.add_cost(monotonic_now() - start);
    }

    FeatureContext context_;
    LiveObjects* live_;
    bool random_;
    AllocationBudget budget_;
    PickedObjects picked_;
};

} // namespace clrscope::agent
