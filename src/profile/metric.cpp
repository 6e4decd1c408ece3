#include "profile/metric.h"

#include "support/text.h"

namespace clrscope::profile {
namespace {

constexpr std::array<Metric, 13> kMetrics{{
    {kCpuMetric, Unit::Nanoseconds, "--cpu", "of CPU time",
     "No samples: nothing ran in this selection. --wall shows where threads wait."},
    {kWallMetric, Unit::Nanoseconds, "--wall", "of wall time",
     "No samples: no thread was there in this selection."},
    {kAllocMetric, Unit::Bytes, "--alloc", "allocated",
     "No samples: little or nothing was allocated in this selection."},
    {kLiveMetric, Unit::Bytes, "--live", "known to be alive",
     "No object that was allocated in this selection is known to have outlived a collection."},
    {kNativeMetric, Unit::Bytes, "--nativemem", "of native memory not freed",
     "All native memory that was allocated in this selection was freed."},
    {kGcMetric, Unit::Nanoseconds, "--gc", "of GC pauses", "No collection ran in this selection."},
    {kJitMetric, Unit::Nanoseconds, "--callbacks", "of JIT time",
     "Nothing was compiled in this selection."},
    {kLocksMetric, Unit::Nanoseconds, "--locks", "of waiting",
     "No thread waited for a lock, a handle or a task in this selection."},
    {kExceptionsMetric, Unit::Count, "--exceptions", "thrown",
     "No exception was thrown in this selection."},
    {kStallsMetric, Unit::Nanoseconds, "--stalls THREAD_GLOB", "in stalls",
     "No watched thread stalled in this selection."},
    {kCallsMetric, Unit::Count, "--calls GLOB", "calls",
     "No hooked method was called in this selection."},
    {kCallTimeMetric, Unit::Nanoseconds, "--calls GLOB", "in hooked methods",
     "No hooked method was called in this selection."},
    {kAwaitsMetric, Unit::Nanoseconds, "--awaits", "awaited",
     "No async method was resumed in this selection."},
}};

} // namespace

const Metric* find_metric(std::string_view name) {
    const auto* found = std::ranges::find(kMetrics, name, &Metric::name);
    return found != kMetrics.end() ? found : nullptr;
}

std::string format_amount(Unit unit, uint64_t amount) {
    if (unit == Unit::Count) {
        return format_count(amount);
    }
    return unit == Unit::Bytes ? format_bytes(amount) : format_time(amount);
}

} // namespace clrscope::profile
