#pragma once

#include "agent/feature.h"
#include "agent/features/open_notes.h"

namespace clrscope::agent {

// Every throw, and where it is caught. Those of one thread, stack, type and message add up in one
// note. In a storm of different messages only these are sampled, so the counts stay exact.
class Exceptions final : public Feature {
public:
    Exceptions(const FeatureContext& context, bool with_messages)
        : runtime_(context.runtime), notes_(context.notes), with_messages_(with_messages) {}

    void add_needs(Needs& needs) const override { needs.callbacks(clr::kMonitorExceptions); }
    void on_callback(const Callback& callback) override;
    void on_batch(Nanos now) override;
    void before_drain() override { open_.close(); }

private:
    static constexpr int64_t kMessagesAtOnce = 10'000;
    static constexpr int64_t kFirstsASecond = 50;

    struct InFlight {
        int tid;
        clr::ClassId type;
        uint64_t serial; // of its note
    };
    // The newest last. A throw in a filter or a finally block ends before the one around it.
    struct Flights {
        Mutex mutex;
        std::array<InFlight, 8> items;
    };

    void on_throw(Address object);
    bool is_first_from(clr::ClassId type, const StackWalk& walk);
    void on_catch(clr::FunctionId function, Address object);
    uint64_t count(clr::ClassId type, Bytes message, const StackWalk* walk);
    Bytes message_of(Address exception) const;
    Flights& own_flights() { return flights_[static_cast<size_t>(own_tid()) % flights_.size()]; }

    clr::ProfilerInfo runtime_;
    Notes* notes_;
    bool with_messages_;
    OpenNotes open_;
    std::atomic<uint64_t> serial_{0};
    std::atomic<int64_t> messages_left_{kMessagesAtOnce};
    Nanos refilled_ = monotonic_now();
    std::array<std::atomic<uint64_t>, 4096> seen_{}; // hashes of types with stacks
    std::atomic<int64_t> firsts_left_{kFirstsASecond};
    Nanos firsts_due_ = 0;
    std::array<Flights, 251> flights_{}; // by thread
};

} // namespace clrscope::agent
