#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// The runtime's events about collections, as they are, and the heap's regions after each.
class Collections final : public Feature {
public:
    explicit Collections(const FeatureContext& context) : context_(context) {}

    // Unlike the flag for all GC callbacks, the basic one leaves background collections on.
    void add_needs(Needs& needs) const override {
        needs.callbacks(clr::kBasicGc);
        needs.events(clr::kRuntimeProvider, clr::kGcKeyword, clr::kInformational);
    }

    void on_callback(const Callback& callback) override {
        // Under the server collector, nothing else tells the sizes before a background collection.
        const bool at_start = callback.slot == clr::callback::kGarbageCollectionStarted &&
                              clr::collected_generation(callback.arguments[1]) == 2;
        if (at_start || callback.slot == clr::callback::kGarbageCollectionFinished) {
            const Lock lock(mutex_);
            context_.runtime.generation_ranges(ranges_);
            collected_ = true;
            const std::array<uint64_t, 2> numbers{context_.runtime.large_object_size(),
                                                  at_start ? 1U : 0U};
            context_.notes->add(
                {wire::Type::Regions, {numbers, bytes_of_items(std::span(ranges_))}});
        }
    }

    void on_event(const Event& event) override {
        if (std::ranges::none_of(kForwarded, [&](EventId id) { return event.is(id); })) {
            return;
        }
        const std::array<uint64_t, 2> numbers{event.id, event.version};
        const Note note{wire::Type::GcEvent, {numbers, event.payload}};
        // The others may come on a thread of the collector.
        if (event.is(EventId::GcTriggered)) {
            context_.notes->add_with_stack(note, Notes::Frames::Program);
        } else {
            context_.notes->add(note);
        }
    }

    // A suspended thread may hold the lock of the frozen segments, so a collection cannot ask.
    void before_drain() override {
        if (collected_.exchange(false)) {
            context_.runtime.frozen_ranges(frozen_);
            wire::Message(*context_.out, wire::Type::FrozenRegions)
                .blob(bytes_of_items(std::span(frozen_)));
        }
    }

private:
    using EventId = clr::EventId;

    static constexpr std::array kForwarded{EventId::GcStart,        EventId::GcEnd,
                                           EventId::SuspendBegin,   EventId::SuspendEnd,
                                           EventId::RestartBegin,   EventId::RestartEnd,
                                           EventId::GcTriggered,    EventId::HeapStats,
                                           EventId::PerHeapHistory, EventId::GlobalHeapHistory};

    FeatureContext context_;
    Mutex mutex_;
    Vec<clr::GenerationRange> ranges_;
    std::atomic<bool> collected_{false};
    Vec<clr::FrozenRange> frozen_;
};

} // namespace clrscope::agent
