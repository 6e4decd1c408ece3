#include "capture/control_group.h"

#include "support/text.h"

#include <filesystem>

namespace clrscope::capture {
namespace {

namespace fs = std::filesystem;

// Version 1 writes "no limit" as a number near 2^63.
constexpr uint64_t kLargestRealLimit = uint64_t{1} << 60U;

bool lists(const std::string& controllers, std::string_view controller) {
    return std::ranges::count(split(controllers, ','), controller) != 0;
}

// Where the group's hierarchy is mounted for us, and the group's path below that.
std::optional<std::pair<fs::path, fs::path>> locate(const std::string& group, bool version_2,
                                                    std::string_view controller) {
    for (const std::string& line : split(read_file("/proc/self/mountinfo").value_or(""), '\n')) {
        const auto fields = split(line, ' ');
        const auto dash = std::ranges::find(fields, "-");
        if (fields.size() < 5 || fields.end() - dash < 4) {
            continue;
        }
        const fs::path below = fs::path(group).lexically_relative(fields[3]);
        if ((version_2 ? dash[1] == "cgroup2"
                       : dash[1] == "cgroup" && lists(dash[3], controller)) &&
            !below.string().starts_with("..")) {
            return std::pair(fs::path(fields[4]), below);
        }
    }
    return std::nullopt;
}

uint64_t number_in_file(const std::string& path) {
    return std::strtoull(read_file(path).value_or("").c_str(), nullptr, 10);
}

} // namespace

std::vector<std::string> control_group_folders(const Target& target, std::string_view controller) {
    std::vector<std::string> folders;
    for (const std::string& line :
         split(read_file(target.proc_path("cgroup")).value_or(""), '\n')) {
        const auto fields = split(line, ':');
        if (fields.size() < 3 || !(fields[1].empty() || lists(fields[1], controller))) {
            continue;
        }
        const auto place = locate(line.substr(fields[0].size() + fields[1].size() + 2),
                                  fields[1].empty(), controller);
        if (!place) {
            continue;
        }
        for (fs::path below = place->second;; below = below.parent_path()) {
            folders.push_back((place->first / below / "").lexically_normal());
            if (below.empty()) {
                break;
            }
        }
    }
    return folders;
}

uint64_t counter_in(const std::string& text, std::string_view name) {
    const std::string lines = "\n" + text;
    const size_t at = lines.find(fmt::format("\n{} ", name));
    return at == std::string::npos ? 0 : std::strtoull(&lines[at + name.size() + 2], nullptr, 10);
}

MemoryLimit tightest_memory_limit(const std::vector<std::string>& folders) {
    MemoryLimit tightest;
    for (const std::string& folder : folders) {
        const uint64_t new_limit = number_in_file(folder + "memory.max");
        const bool version_2 = new_limit != 0;
        const uint64_t limit =
            version_2 ? new_limit : number_in_file(folder + "memory.limit_in_bytes");
        if (limit == 0 || limit > kLargestRealLimit) {
            continue;
        }
        const std::string counters = read_file(folder + "memory.stat").value_or("");
        const uint64_t charged = elapsed(
            counter_in(counters, version_2 ? "inactive_file" : "total_inactive_file"),
            number_in_file(folder + (version_2 ? "memory.current" : "memory.usage_in_bytes")));
        if (tightest.limit == 0 ||
            elapsed(charged, limit) < elapsed(tightest.charged, tightest.limit)) {
            tightest = {limit, charged,
                        counter_in(counters, version_2 ? "active_file" : "total_active_file")};
        }
    }
    return tightest;
}

} // namespace clrscope::capture
