#pragma once

#include "agent/features/allocation_note.h"
#include "agent/features/picked_objects.h"

namespace clrscope::agent {

// A sample of the allocations. From .NET 10 on, the runtime picks them at random. Before that it
// picks whichever refills a thread's buffer after 100 KB, which favours some stacks, so those ticks
// only serve until the allocator has been hooked.
class SampledAllocations final : public Feature {
public:
    // `live` may be null.
    SampledAllocations(const FeatureContext& context, LiveObjects* live)
        : notes_(context.notes), live_(live), random_(context.runtime.traits().samples_allocations),
          picked_(context, live) {}

    void add_needs(Needs& needs) const override {
        if (random_) {
            needs.events(clr::kRuntimeProvider, clr::kAllocationSamplingKeyword,
                         clr::kInformational);
        } else if (!allocator_hook::works()) {
            needs.events(clr::kRuntimeProvider, clr::kGcKeyword, clr::kVerbose);
        }
    }

    // The object has no method table yet, so its type and size come from the payload.
    void on_event(const Event& event) override {
        if (!event.is(random_ ? clr::EventId::AllocationSampled : clr::EventId::AllocationTick)) {
            return;
        }
        if (!random_) {
            if (allocator_hook::works()) {
                return;
            }
            notes_->with_own_stack([](const unwind::Registers&, unwind::StackView stack,
                                      LastWalk*) { allocator_hook::learn_from_tick(stack); });
        }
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
            notes_->count_loss(wire::Loss::Objects, clr::kMeanBytesPerSample);
            return;
        }
        const auto tell = [&](uint64_t block) {
            return notes_->add_with_stack(AllocationNote(what, block).note(),
                                          Notes::Frames::Program);
        };
        if (live_ != nullptr) {
            live_->follow(object, what.heap, tell);
        } else {
            tell(0);
        }
    }

    void start() override {
        if (!random_) {
            picked_.start();
        }
    }

    void before_drain() override { picked_.name_all(); }
    void stop(bool) override { picked_.stop(); }

private:
    Notes* notes_;
    LiveObjects* live_;
    bool random_;
    PickedObjects picked_;
};

} // namespace clrscope::agent
