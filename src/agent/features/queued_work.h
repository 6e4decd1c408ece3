#pragma once

#include "agent/feature.h"
#include "clr/bcl/thread_pool.h"

namespace clrscope::agent {

// Samples of the requests whose work waits in the thread pool's queues. Events for each work item
// would tell the exact time, and slow down every one of them.
class QueuedWork final : public Feature {
public:
    explicit QueuedWork(const FeatureContext& context) : context_(context) {}

    void on_batch(Nanos now) override {
        ManagedObjects& objects = *context_.objects;
        ContextReader reader(now >= due_ ? context_.notes->sampler().contexts.load() : nullptr);
        if (context_.notes->is_client_behind() || !reader.begin() || !objects.begin()) {
            return;
        }
        const Nanos cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
        const uint64_t queued = pick_items(objects, now);
        const Nanos period = std::min(elapsed(std::exchange(last_, now), now), kLongestInterval);
        for (const Address item : picked_) {
            const wire::RequestFacts* request = request_of(reader, item);
            if (request != nullptr && reader.is_unmoved() && objects.is_valid()) {
                wire::Message(*context_.out, wire::Type::Queued)
                    .numbers(now, period * queued / picked_.size())
                    .blob(bytes_of_items(std::span(request, 1)));
            }
        }
        const Nanos cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
        const Nanos usual = std::min(cost, std::exchange(last_cost_, cost));
        due_ = now + std::min(usual * kCostShare, kLongestInterval / 2);
    }

private:
    using Object = ManagedObjects::Object;

    static constexpr Nanos kCostShare = 300;
    static constexpr Nanos kLongestInterval = kSecond;
    static constexpr size_t kMostPicked = 32;
    static constexpr size_t kMostSegments = 64;

    // A random choice of them. Returns how many there are.
    uint64_t pick_items(ManagedObjects& objects, uint64_t seed) {
        std::array<Address, kMostPicked> slots{};
        uint64_t count = 0;
        const auto add_ring = [&](const Object& array, size_t size, uint32_t head, uint32_t items) {
            const uint32_t length = items != 0 ? array.length() : 0;
            for (uint32_t index = 0; index < std::min(items, length); ++index, ++count) {
                const uint64_t place =
                    count < kMostPicked ? count : mix_bits(seed + count) % (count + 1);
                if (place < kMostPicked) {
                    slots[place] =
                        array.address + clr::layout::kItems + (head + index) % length * size;
                }
            }
        };
        bcl::for_each_place_of_work(
            objects, kMostSegments, [](const Object&) {},
            [&](const Object& segment) {
                const auto [head, items] = bcl::items_of_segment(segment);
                add_ring(segment[bcl::kSegmentSlots], bcl::kSlotSize, head, items);
            },
            [&](const Object& queue) {
                if (const auto [head, items] = bcl::items_of_local_queue(queue); items != 0) {
                    add_ring(queue[bcl::kLocalQueueItems], sizeof(Address), head, items);
                }
            });
        picked_.clear();
        for (const Address slot : std::span(slots).first(std::min<uint64_t>(count, kMostPicked))) {
            picked_.push(context_.resolver->memory().get<Address>(slot).value_or(0));
        }
        return count;
    }

    static const wire::RequestFacts* request_of(ContextReader& reader, Address item) {
        ObjectReader& objects = reader.objects();
        const Context& context = reader.context();
        reader.clear();
        const Shape& shape = objects.shape_of(item);
        if (shape.role != Role::Task && shape.role != Role::PooledBox && !shape.is_job()) {
            return nullptr;
        }
        reader.follow(item);
        if (context.head.requests == 0 && shape.is_box && shape.role == Role::Task) {
            reader.add_activity(objects.field(item, Field::TaskState));
        }
        return context.head.requests != 0 ? context.requests.data() : nullptr;
    }

    FeatureContext context_;
    Vec<Address> picked_;
    Nanos last_ = monotonic_now();
    Nanos due_ = 0;
    Nanos last_cost_ = 0;
};

} // namespace clrscope::agent
