#include "capture/cpu_limit.h"

#include "support/text.h"

#include <filesystem>

namespace clrscope::capture {
namespace {

namespace fs = std::filesystem;

bool lists_cpu(const std::string& controllers) {
    return std::ranges::count(split(controllers, ','), "cpu") != 0;
}

// Where the group's hierarchy is mounted for us, and the group's path below that.
std::optional<std::pair<fs::path, fs::path>> locate(const std::string& group, bool version_2) {
    for (const std::string& line : split(read_file("/proc/self/mountinfo").value_or(""), '\n')) {
        const auto fields = split(line, ' ');
        const auto dash = std::ranges::find(fields, "-");
        if (fields.size() < 5 || fields.end() - dash < 4) {
            continue;
        }
        const fs::path below = fs::path(group).lexically_relative(fields[3]);
        if ((version_2 ? dash[1] == "cgroup2" : dash[1] == "cgroup" && lists_cpu(dash[3])) &&
            !below.string().starts_with("..")) {
            return std::pair(fs::path(fields[4]), below);
        }
    }
    return std::nullopt;
}

} // namespace

CpuLimit::CpuLimit(const Target& target) {
    for (const std::string& line :
         split(read_file(target.proc_path("cgroup")).value_or(""), '\n')) {
        const auto fields = split(line, ':');
        if (fields.size() < 3 || !(fields[1].empty() || lists_cpu(fields[1]))) {
            continue;
        }
        const auto place =
            locate(line.substr(fields[0].size() + fields[1].size() + 2), fields[1].empty());
        if (!place) {
            continue;
        }
        // A limit on any group above the process's own holds for it too.
        for (fs::path below = place->second;; below = below.parent_path()) {
            const std::string path = (place->first / below / "cpu.stat").lexically_normal();
            if (contains(read_file(path).value_or(""), "nr_throttled")) {
                at_start_[path] = read_counters(path);
            }
            if (below.empty()) {
                break;
            }
        }
    }
}

CpuLimit::Counters CpuLimit::read_counters(const std::string& path) {
    Counters counters;
    for (const std::string& line : split(read_file(path).value_or(""), '\n')) {
        const std::string name = line.substr(0, line.find(' '));
        const uint64_t value = std::strtoull(line.c_str() + name.size(), nullptr, 10);
        if (name == "nr_periods") {
            counters.periods = value;
        } else if (name == "nr_throttled") {
            counters.throttled = value;
        } else if (name == "throttled_time" || name == "throttled_usec") {
            counters.time = name == "throttled_usec" ? value * 1000 : value;
        }
    }
    return counters;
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
