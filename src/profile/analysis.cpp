#include "profile/analysis.h"

#include "profile/calls.h"
#include "profile/context_frames.h"
#include "profile/endpoints.h"
#include "profile/merging.h"
#include "support/error.h"

#include "profile/operations.h"
#include "profile/stack_edits.h"
#include <cmath>

namespace clrscope::profile {
namespace {

// The sum of the counters, and the least trustworthy method.
Tracking tracking_of(const Profile& profile, const Selection& selection) {
    Tracking sum;
    for (const ProcessId id : selection.processes) {
        const Tracking& own = profile.processes[id].tracking;
        sum.method = sum.method == AllocationMethod::Ticks ? sum.method : own.method;
        sum.widest_distance = std::max(sum.widest_distance, own.widest_distance);
        for (const auto counter :
             {&Tracking::lost_objects, &Tracking::lost_object_bytes, &Tracking::lost_blocks,
              &Tracking::lost_block_bytes, &Tracking::lost_events, &Tracking::unfollowed_bytes}) {
            sum.*counter += own.*counter;
        }
    }
    return sum;
}

Metric known_metric(const Profile& profile, const std::string& name) {
    const auto metric = metric_of(profile, name);
    if (!metric) {
        fail("the metric '{}' is from a later release of clrscope. Install that.", name);
    }
    return *metric;
}

Sites sites_with_contexts(Profile& profile, const Filter& filter) {
    add_operation_samples(profile);
    add_context_frames(profile, filter.group_by);
    return Sites(profile);
}

} // namespace

std::optional<Metric> metric_of(const Profile& profile, std::string_view name) {
    const Metric* known = find_metric(name);
    if (const auto own = profile.import.metrics.find(name);
        own != profile.import.metrics.end() &&
        (known == nullptr || known->unit != own->second.unit)) {
        return Metric{own->first, own->second.unit};
    }
    return known != nullptr ? std::optional(*known) : std::nullopt;
}

Prepared::Prepared(Profile source, const Filter& filter)
    : profile(with_equal_functions_merged(std::move(source), filter.overloads)),
      waits(derive_waits(profile)), busy_periods(derive_stalls(profile, waits, filter)),
      sites(sites_with_contexts(profile, filter)), only_mine(filter.only_mine) {
    // Last, since waits and sites are told from the frames that go.
    drop_explained_frames(profile);
    if (filter.only_mine) {
        keep_own_code(profile);
    }
}

Analysis::Analysis(Profile source, const Filter& filter)
    : Analysis(std::make_shared<const Prepared>(std::move(source), filter), filter) {}

Analysis::Analysis(const std::shared_ptr<const Prepared>& source, const Filter& filter)
    : Analysis(source, select(source->profile, filter)) {}

Analysis::Analysis(std::shared_ptr<const Prepared> source, Selection chosen)
    : prepared(std::move(source)), profile(prepared->profile), waits(prepared->waits),
      sites(prepared->sites), selection(std::move(chosen)),
      stalls(stalls_within(prepared->busy_periods, {selection.from, selection.to})),
      tree(build_call_tree(profile, selection)), functions(function_totals(profile, tree)),
      totals(totals_of(profile, selection)), tracking(tracking_of(profile, selection)),
      metric_(known_metric(profile, selection.metric)) {}

ImportedMetric Analysis::imported() const {
    const auto own = profile.import.metrics.find(selection.metric);
    return own != profile.import.metrics.end() ? own->second : ImportedMetric{};
}

uint64_t Analysis::lost() const {
    if (profile.import) {
        return imported().lost.value_or(profile.import.lost_events);
    }
    if (is_sampled_time()) {
        return totals.lost_samples;
    }
    if (has(Section::Awaits)) {
        return following_of(*this).lost_awaits;
    }
    if (has(Section::Operations)) {
        return following_of(*this).lost_operations;
    }
    if (is_of_calls()) {
        return hooking_of(*this).lost_calls;
    }
    if (metric().unit != Unit::Bytes) {
        return tracking.lost_events;
    }
    return selection.metric == kNativeMetric ? tracking.lost_blocks : tracking.lost_objects;
}

std::optional<uint64_t> Analysis::error_of(const Weight& weight) const {
    if (has_only_stacks() || is_biased()) {
        return std::nullopt;
    }
    return static_cast<uint64_t>(std::ceil(1.96 * std::sqrt(weight.variance)));
}

std::pair<Nanos, Nanos> Analysis::period() const {
    Nanos start = totals.end;
    for (const ProcessId id : selection.processes) {
        start = std::min(start, profile.processes[id].start);
    }
    const Nanos end = std::min(selection.to, totals.end);
    return {std::min(std::max(start, selection.from), end), end};
}

Nanos Analysis::process_time() const {
    if (const Nanos told = imported().process_time; told != 0) {
        return told;
    }
    Nanos sum = 0;
    for (const ProcessId id : selection.processes) {
        const Process& process = profile.processes[id];
        sum += elapsed(std::max(process.start, selection.from),
                       std::min(process.totals.end, selection.to));
    }
    return sum;
}

} // namespace clrscope::profile
