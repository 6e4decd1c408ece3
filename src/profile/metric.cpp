#include "profile/metric.h"

#include "support/text.h"

namespace clrscope::profile {
namespace {

constexpr auto kMetrics = std::to_array<Metric>({
    {.name = kCpuMetric,
     .unit = Unit::Nanoseconds,
     .measure = Measure::SampledTime,
     .flag = "--cpu",
     .title = "CPU time",
     .phrase = "of CPU time",
     .if_empty = "No samples: nothing ran in this selection. --wall shows where threads wait.",
     .has_contexts = true,
     .is_in_clickhouse = true},
    {.name = kWallMetric,
     .unit = Unit::Nanoseconds,
     .measure = Measure::SampledTime,
     .flag = "--wall",
     .title = "Wall time",
     .phrase = "of wall time",
     .if_empty = "No samples: no thread was there in this selection.",
     .report = {Section::Stacks, Section::ThreadPool},
     .summary = {Section::TopOfUser},
     .has_blocked_time = true,
     .is_in_clickhouse = true},
    {.name = kAllocMetric,
     .unit = Unit::Bytes,
     .measure = Measure::SampledBytes,
     .flag = "--alloc",
     .title = "Allocated bytes",
     .phrase = "allocated",
     .item = "object",
     .if_empty = "No samples: little or nothing was allocated in this selection.",
     .report = {Section::Sites, Section::Types, Section::Sizes, Section::Stacks},
     .summary = {Section::Sites},
     .has_contexts = true,
     .is_in_clickhouse = true},
    {.name = kLiveMetric,
     .unit = Unit::Bytes,
     .measure = Measure::SampledBytes,
     .flag = "--live",
     .title = "Live bytes",
     .phrase = "known to be alive",
     .item = "object",
     .if_empty =
         "No object that was allocated in this selection is known to have survived a GC.",
     .report = {Section::Sites, Section::LiveTimeline, Section::Types, Section::Lifetimes,
                Section::Sizes, Section::Stacks},
     .summary = {Section::Sites},
     .has_contexts = true,
     .is_of_threads = false},
    {.name = kNativeMetric,
     .unit = Unit::Bytes,
     .measure = Measure::SampledBytes,
     .flag = "--nativemem",
     .title = "Native memory",
     .phrase = "of native memory not freed",
     .item = "block",
     .if_empty = "All native memory that was allocated in this selection was freed.",
     .explanation = "Only what was allocated in this period is known by its stack. Sizes are as "
                    "asked for, whether or not their pages are resident.",
     .report = {Section::Resident, Section::Sites, Section::LiveTimeline, Section::Sizes,
                Section::Stacks},
     .summary = {Section::Resident, Section::Sites},
     .is_of_threads = false},
    {.name = kAwaitsMetric,
     .unit = Unit::Nanoseconds,
     .measure = Measure::Timed,
     .flag = "--awaits",
     .title = "Time awaited",
     .phrase = "awaited",
     .item = "await",
     .if_empty = "No async method was resumed in this selection.",
     .report = {Section::Awaits, Section::TopOfUser},
     .summary = {Section::Awaits},
     .has_contexts = true,
     .is_of_threads = false,
     .is_in_clickhouse = true},
    {.name = kStallsMetric,
     .unit = Unit::Nanoseconds,
     .measure = Measure::SampledTime,
     .flag = "--stalls THREAD_GLOB",
     .title = "Stalls",
     .phrase = "in stalls",
     .if_empty = "No watched thread stalled in this selection.",
     .explanation = "Responsive is the share of time outside stalls. Mean delay is for how long "
                    "work that comes at a random moment waits for the thread.",
     .report = {Section::Responsiveness, Section::Stalls, Section::Stacks},
     .summary = {Section::Responsiveness, Section::Stalls},
     .has_blocked_time = true},
    {.name = kLocksMetric,
     .unit = Unit::Nanoseconds,
     .measure = Measure::Timed,
     .flag = "--locks",
     .title = "Lock waits",
     .phrase = "of waiting",
     .item = "wait",
     .if_empty = "No thread waited for a lock, a handle or a task in this selection.",
     .report = {Section::WaitSites, Section::ThreadPool, Section::Stacks},
     .summary = {Section::WaitSites},
     .has_contexts = true,
     .is_in_clickhouse = true},
    {.name = kExceptionsMetric,
     .unit = Unit::Count,
     .measure = Measure::Counted,
     .flag = "--exceptions",
     .title = "Exceptions",
     .phrase = "thrown",
     .item = "exception",
     .if_empty = "No exception was thrown in this selection.",
     .report = {Section::ThrowSites, Section::Stacks},
     .summary = {Section::ThrowSites},
     .has_contexts = true,
     .is_in_clickhouse = true},
    {.name = kCallsMetric,
     .unit = Unit::Count,
     .measure = Measure::Counted,
     .flag = "--calls GLOB",
     .title = "Calls",
     .phrase = "calls",
     .item = "call",
     .if_empty = "No hooked method was called in this selection.",
     .report = {Section::Calls, Section::Latencies, Section::HotPath, Section::Threads},
     .summary = {Section::Calls}},
    {.name = kCallTimeMetric,
     .unit = Unit::Nanoseconds,
     .measure = Measure::Timed,
     .flag = "--calls GLOB",
     .title = "Time in calls",
     .phrase = "in hooked methods",
     .item = "call",
     .if_empty = "No hooked method was called in this selection.",
     .report = {Section::Calls, Section::Latencies, Section::HotPath, Section::Threads},
     .summary = {Section::Calls}},
    {.name = kGcMetric,
     .unit = Unit::Nanoseconds,
     .measure = Measure::Timed,
     .flag = "--gc",
     .title = "GC pauses",
     .phrase = "of GC pauses",
     .item = "collection",
     .if_empty = "No GC ran in this selection.",
     .report = {Section::Pauses, Section::Sites, Section::Collections, Section::GcSettings},
     .summary = {Section::Pauses},
     .is_timed_from_start = true,
     .is_of_threads = false,
     .is_in_clickhouse = true},
    {.name = kJitMetric,
     .unit = Unit::Nanoseconds,
     .measure = Measure::Timed,
     .flag = "--callbacks",
     .title = "JIT time",
     .phrase = "of JIT time",
     .item = "compilation",
     .if_empty = "Nothing was compiled in this selection.",
     .report = {Section::Compilations},
     .summary = {Section::Compilations},
     .is_timed_from_start = true,
     .is_of_threads = false,
     .is_in_clickhouse = true},
});

} // namespace

std::span<const Metric> all_metrics() {
    return kMetrics;
}

const Metric* find_metric(std::string_view name) {
    const auto* found = std::ranges::find(kMetrics, name, &Metric::name);
    return found != kMetrics.end() ? found : nullptr;
}

bool has_contexts(std::string_view metric) {
    const Metric* known = find_metric(metric);
    return known != nullptr && known->has_contexts;
}

std::string format_amount(Unit unit, uint64_t amount) {
    if (unit == Unit::Count) {
        return format_count(amount);
    }
    return unit == Unit::Bytes ? format_bytes(amount) : format_time(amount);
}

} // namespace clrscope::profile
