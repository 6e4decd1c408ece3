#pragma once

// What happened when, in equal steps of time.

#include "profile/analysis.h"

namespace clrscope::profile {

struct Steps {
    Nanos start = 0;
    Nanos length = 1;
    size_t count = 0;

    // No more than `most`, which cover the span. The last may reach past its end.
    static Steps over(Span span, size_t most);
};

struct Activity {
    using Series = std::vector<uint64_t>;

    Series total;
    std::map<ThreadId, Series> by_thread;
    // In the selection's range, whatever the steps cover.
    Table<ThreadId, uint64_t> in_range;
};

// The weight of a metric in each step, for the selected threads and requests, as a range of that
// step has it. Of `wall` only the running part counts. Nothing counts of the metrics of what stays
// alive.
Activity activity_of(const Profile& profile, std::string_view metric, const Selection& selection,
                     const Steps& steps);

// The bytes of objects after the last collection in or before each step, of the given processes
// together. Nothing before the first.
std::vector<std::optional<uint64_t>>
heap_sizes(const Profile& profile, const std::vector<ProcessId>& processes, const Steps& steps);

} // namespace clrscope::profile
