#include "capture/cpu_limit.h"

#include "capture/control_group.h"
#include "support/text.h"

namespace clrscope::capture {

CpuLimit::CpuLimit(const Target& target) {
    for (const std::string& folder : control_group_folders(target, "cpu")) {
        const std::string path = folder + "cpu.stat";
        if (contains(read_file(path).value_or(""), "nr_throttled")) {
            at_start_[path] = read_counters(path);
        }
    }
}

CpuLimit::Counters CpuLimit::read_counters(const std::string& path) {
    const std::string text = read_file(path).value_or("");
    // Each version has one of the two times.
    return {counter_in(text, "nr_periods"), counter_in(text, "nr_throttled"),
            counter_in(text, "throttled_time") + 1000 * counter_in(text, "throttled_usec")};
}

void CpuLimit::measure(profile::ProcessTotals& totals) const {
    for (const auto& [path, start] : at_start_) {
        const Counters now = read_counters(path);
        if (const Nanos time = elapsed(start.time, now.time); time > totals.throttled_time) {
            totals.limit_periods = now.periods - start.periods;
            totals.throttled_periods = now.throttled - start.throttled;
            totals.throttled_time = time;
        }
    }
}

} // namespace clrscope::capture
