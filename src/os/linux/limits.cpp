#include "os/limits.h"

#include "os/linux/control_group.h"
#include "os/linux/proc.h"
#include "support/text.h"

#include <filesystem>

namespace clrscope::os {
namespace {

Throttling read_throttling(const std::string& path) {
    const std::string text = read_file(path).value_or("");
    // Each version has one of the two times.
    return {number_of(text, "nr_periods "), number_of(text, "nr_throttled "),
            number_of(text, "throttled_time ") + 1000 * number_of(text, "throttled_usec ")};
}

} // namespace

MemoryLimits::MemoryLimits(const Process& process)
    : groups_(control_group_folders(process, "memory")) {}

MemoryLimit MemoryLimits::tightest() const {
    return tightest_memory_limit(groups_);
}

uint64_t MemoryLimits::lowest() const {
    uint64_t least = 0;
    for (const std::string& group : groups_) {
        const uint64_t limit = tightest_memory_limit({group}).limit;
        least = least == 0 || (limit != 0 && limit < least) ? limit : least;
    }
    return least;
}

MemoryRoom::MemoryRoom(const Process& target) {
    const std::vector<std::string> groups = control_group_folders(target, "memory");
    is_known_ = !groups.empty() || !may_be_limited(target, "memory");
    // Kubernetes raises the score of most containers, and has all of a container killed together.
    spares_target_ = std::atoi(read_proc(target, "oom_score_adj").c_str()) <= 0 &&
                     std::ranges::none_of(groups, [](const std::string& group) {
                         return read_file(group + "memory.oom.group") == "1\n";
                     });
    all_.hidden = hidden_memory_limit(groups);
    // Only groups with a limit are worth reading again and again.
    std::ranges::copy_if(groups, std::back_inserter(all_.groups), [](const std::string& group) {
        return tightest_memory_limit({group}).limit != 0;
    });

    const std::vector<std::string> own = control_group_folders(Process::own(), "memory");
    const auto is_among = [](const std::vector<std::string>& list, const std::string& group) {
        return std::ranges::any_of(list, [&](const std::string& each) {
            std::error_code error;
            return std::filesystem::equivalent(each, group, error);
        });
    };
    std::ranges::copy_if(own, std::back_inserter(shared_.groups),
                         [&](const std::string& group) { return is_among(all_.groups, group); });
}

uint64_t MemoryRoom::left_in(const Limits& limits) {
    const std::string machine = read_file("/proc/meminfo").value_or("");
    const uint64_t available = 1024 * number_of(machine, "MemAvailable:");
    uint64_t left = available == 0 ? UINT64_MAX : available;
    if (const MemoryLimit group = tightest_memory_limit(limits.groups); group.limit != 0) {
        left = std::min(left, elapsed(group.charged, group.limit + group.active_cache));
    }
    // No group uses more than the whole machine does.
    const uint64_t used = elapsed(available, 1024 * number_of(machine, "MemTotal:"));
    return limits.hidden == 0 ? left : std::min(left, elapsed(used, limits.hidden));
}

CpuLimit::CpuLimit(const Process& process) {
    for (const std::string& folder : control_group_folders(process, "cpu")) {
        const std::string path = folder + "cpu.stat";
        if (contains(read_file(path).value_or(""), "nr_throttled")) {
            at_start_[path] = read_throttling(path);
        }
    }
}

Throttling CpuLimit::measure() const {
    Throttling most;
    for (const auto& [path, start] : at_start_) {
        const Throttling now = read_throttling(path);
        if (const Nanos time = elapsed(start.time, now.time); time > most.time) {
            most = {now.periods - start.periods, now.throttled_periods - start.throttled_periods,
                    time};
        }
    }
    return most;
}

} // namespace clrscope::os
