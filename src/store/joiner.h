#pragma once

#include "formats/profile_builder.h"
#include "profile/collections.h"

#include <set>

namespace clrscope::store {

// Makes one profile of the rows with a time in others, and of just those rows of their tables that
// these use. It knows nothing of what follows objects or hooks methods.
class Joiner {
public:
    Joiner() : builder_("the result", "") {}

    // Parts of one process come in the order of time.
    void add(const profile::Profile& part);
    // Drops what waits and requests have from before the first part.
    void clip();
    // Its times count from the earliest.
    profile::Profile finish();

private:
    class Part;

    profile::ProcessId join(const profile::Process& process);

    // Until the end its times are Unix times.
    formats::ProfileBuilder builder_;
    std::map<profile::Labels, profile::ProcessId> processes_; // the latest of each
    std::map<std::tuple<profile::ProcessId, uint32_t, std::string>, profile::ThreadId> threads_;
    std::map<profile::ProcessId, profile::RegionMap> regions_;
    std::set<profile::Inlining> inlinings_;
    std::map<profile::Scope, profile::ScopeId> scopes_;
};

// Calls `change(counter, the same of other)` for all that a process counts up from its start.
template <class Change>
void for_each_counter(profile::Process& process, const profile::Process& other,
                      const Change& change) {
    using namespace profile;
    const auto of = [&](auto part, auto... counters) {
        (change(process.*part.*counters, other.*part.*counters), ...);
    };
    of(&Process::totals, &ProcessTotals::kernel_cpu, &ProcessTotals::agent_cpu,
       &ProcessTotals::lost_samples, &ProcessTotals::lost_cpu, &ProcessTotals::skipped_threads,
       &ProcessTotals::limit_periods, &ProcessTotals::throttled_periods,
       &ProcessTotals::throttled_time, &ProcessTotals::tick_cpu, &ProcessTotals::kernel_tick_cpu,
       &ProcessTotals::small_stack_threads, &ProcessTotals::taken_signals,
       &ProcessTotals::taken_signal_cpu);
    of(&Process::tracking, &Tracking::lost_objects, &Tracking::lost_object_bytes,
       &Tracking::lost_events);
    of(&Process::following, &Following::lost_requests, &Following::lost_awaits,
       &Following::lost_await_time, &Following::lost_operations);
}

// Calls `visit(rows)` for each kind of row with a time, but for samples.
template <class Visit> void for_each_timeline(auto& profile, const Visit& visit) {
    [&](auto&... all) {
        (visit(all), ...);
    }(profile.allocations, profile.collections, profile.events, profile.waits, profile.throws,
      profile.pool_states, profile.counters, profile.operations, profile.queued_work);
}

} // namespace clrscope::store
