#pragma once

#include "profile/profile.h"
#include "profile/stack_values.h"

#include <functional>
#include <optional>
#include <set>

namespace clrscope::profile {

struct Filter {
    std::string metric = {};  // the profile's first if empty
    std::string process = {}; // an id or a pattern; if empty, all but the SDK's tools
    std::string thread = {};  // an id or a pattern
    Nanos from = 0;
    Nanos to = UINT64_MAX;
    std::optional<Nanos> stall_threshold = {}; // in place of the recording's
    std::string idle = {};                     // a function in which watched threads wait for work
    uint32_t stall = 0;                        // only the samples of this one

    enum class Speed : uint8_t { Any, Slowest, Rest }; // the slowest are 1% of each endpoint
    std::string endpoint = {};                         // a pattern
    std::string trace = {};
    std::string span = {};
    Speed speed = Speed::Any;
    bool is_physical = false; // stacks as the threads had them, without any frame for their context
    bool only_mine = false;   // stacks have only the frames of the user's projects
    // Where overloads are told apart: a function of the framework for which they are too.
    std::optional<std::string> overloads = {};
    RequestId request = RequestId::None; // only this one
    std::string test = {};               // a pattern
    std::string region = {};             // likewise
    Labels labels = {};                  // patterns for their values
    std::string group_by = {};           // a label whose values become frames

    bool limits_requests() const {
        return !endpoint.empty() || !trace.empty() || !span.empty() || speed != Speed::Any ||
               request != RequestId::None;
    }
    bool limits_scopes() const { return !test.empty() || !region.empty() || !labels.empty(); }
    bool limits_time() const { return from != 0 || to != UINT64_MAX; }
};

struct Weight {
    uint64_t total = 0;
    uint64_t blocked = 0; // the part of the total
    uint64_t samples = 0;
    // Of bytes.
    double objects = 0;
    double variance = 0;

    Weight& operator+=(const Weight& other) {
        total += other.total;
        blocked += other.blocked;
        samples += other.samples;
        objects += other.objects;
        variance += other.variance;
        return *this;
    }
};

Weight weight_of(const Allocation& allocation);

// The samples that pass a filter, summed by stack and by thread.
struct Selection {
    std::string metric;
    bool whole_processes = true; // no thread or time is left out, so their counters compare
    std::vector<ProcessId> processes;
    std::vector<ProcessId> tools_left_out;
    Table<ThreadId, uint8_t> threads; // those that pass
    Nanos from = 0;
    Nanos to = UINT64_MAX;
    Table<RequestId, uint8_t> requests; // those that pass, or empty for all and none
    uint64_t span = 0;
    Table<ScopeId, uint8_t> scopes; // those that pass, or empty for all
    std::string test;               // the filter's pattern
    bool is_logical = true;
    Weight weight;
    StackValues<Weight> by_stack;
    Table<ThreadId, Weight> by_thread;

    bool takes(ThreadId thread, Nanos time) const {
        return threads[thread] != 0 && from <= time && time < to;
    }
    bool takes(RequestId request) const { return requests.size() == 0 || requests[request] != 0; }
    bool takes(const Context& context) const {
        return takes(context.request) && (scopes.size() == 0 || scopes[context.scope] != 0) &&
               (span == 0 || span == context.span);
    }
    StackId shown(StackId stack, const Context& context) const {
        return is_logical && context.logical != StackId::Empty ? context.logical : stack;
    }
    // The same filter, without sums.
    Selection for_metric(const std::string& other) const {
        return {other, whole_processes, processes, {},         threads, from, to, requests,
                span,  scopes,          test,      is_logical, {},      {},   {}};
    }
    // Towards the metric. What is alive counts if it was allocated in the range and outlasts it.
    bool counts(const Allocation& allocation) const;
};

// Fails if the metric was not recorded, or a pattern matches nothing.
Selection select(const Profile& profile, const Filter& filter);

// The samples, allocations or throws that `select` has summed.
struct Selected {
    Nanos time = 0;
    ThreadId thread{};
    StackId stack = StackId::Empty; // as it is shown
    Weight weight;
    Context context;
};
using SelectedVisitor = std::function<void(const Selected&)>;
void for_each_selected(const Profile& profile, const Selection& selection,
                       const SelectedVisitor& visit);

// Only its processes and threads, without a pass over the samples.
Selection select_threads(const Profile& profile, const Filter& filter);

// For an error: the first few.
std::string some_of(const std::set<std::string>& names);

// The sum of the counters of the selected processes.
ProcessTotals totals_of(const Profile& profile, const Selection& selection);

} // namespace clrscope::profile
