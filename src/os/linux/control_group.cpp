#include "os/linux/control_group.h"

#include "os/linux/proc.h"
#include "support/text.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <filesystem>

namespace clrscope::os {
namespace {

namespace fs = std::filesystem;

// Version 1 writes "no limit" as a number near 2^63.
constexpr uint64_t kLargestRealLimit = uint64_t{1} << 60U;

bool lists(const std::string& controllers, std::string_view controller) {
    return std::ranges::count(split(controllers, ','), controller) != 0;
}

// The kernel writes the paths of groups from the root of the reader's cgroup namespace, so those of
// another container start with "/..".
struct GroupPath {
    explicit GroupPath(const std::string& text) {
        for (const std::string& name : split(text, '/')) {
            if (name == "..") {
                ++ups;
            } else if (!name.empty()) {
                downs /= name;
            }
        }
    }

    size_t ups = 0;
    fs::path downs = ".";
};

struct Membership {
    GroupPath group;
    bool version_2 = false;
};

// A controller is in one hierarchy: one of version 1 that names it, or else that of version 2.
std::optional<Membership> membership_of(const Process& target, std::string_view controller) {
    std::optional<Membership> found;
    for (const std::string& line : split(read_proc(target, "cgroup"), '\n')) {
        const auto fields = split(line, ':');
        if (fields.size() >= 3 && (fields[1].empty() ? !found : lists(fields[1], controller))) {
            found = {GroupPath(line.substr(fields[0].size() + fields[1].size() + 2)),
                     fields[1].empty()};
        }
    }
    return found;
}

// The path does not name the `levels` groups between a mount and the root of our namespace.
std::optional<fs::path> search_group(const fs::path& mount, const fs::path& start, size_t levels,
                                     const fs::path& rest, pid_t pid) {
    if (levels == 0) {
        const auto members = read_file(mount / start / rest / "cgroup.procs").value_or("");
        return std::ranges::count(split(members, '\n'), std::to_string(pid)) != 0
                   ? std::optional(start / rest)
                   : std::nullopt;
    }
    for (const std::string& name : names_in(mount / start)) {
        if (auto found = search_group(mount, start / name, levels - 1, rest, pid)) {
            return found;
        }
    }
    return std::nullopt;
}

// Nothing if the group is not under that mount, whose own group is `top`.
std::optional<fs::path> path_below(const fs::path& mount, const GroupPath& top,
                                   const GroupPath& group, pid_t pid) {
    if (top.ups > group.ups && top.downs == ".") {
        return search_group(mount, "", top.ups - group.ups, group.downs, pid);
    }
    const fs::path below = group.downs.lexically_relative(top.downs);
    return top.ups == group.ups && !below.empty() && *below.begin() != ".."
               ? search_group(mount, "", 0, below, pid)
               : std::nullopt;
}

// A container may have covered the mount, or put a link on the way to it.
bool is_hierarchy_in(const FileRoot& root, const std::string& place, const fs::path& our_path) {
    const Fd folder = root.open(place, O_PATH | O_DIRECTORY);
    struct statfs system{};
    std::error_code error;
    return fstatfs(folder.get(), &system) == 0 &&
           (system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC) &&
           fs::equivalent(path_through(folder), our_path, error);
}

// By the mounts of `viewer`, or by ours if that is null. Of all mounts, the one that shows most.
void look_through(const Process* viewer, const Process& target, const Membership& member,
                  std::string_view controller, std::vector<std::string>& best) {
    const std::string table =
        viewer != nullptr ? proc_path(*viewer, "mountinfo") : "/proc/self/mountinfo";
    for (const std::string& line : split(read_file(table).value_or(""), '\n')) {
        const auto fields = split(line, ' ');
        const auto dash = std::ranges::find(fields, "-");
        if (fields.size() < 5 || fields.end() - dash < 4 ||
            !(member.version_2 ? dash[1] == "cgroup2"
                               : dash[1] == "cgroup" && lists(dash[3], controller))) {
            continue;
        }
        const fs::path mount = (viewer != nullptr ? viewer->root_path() : "") + fields[4];
        const auto below =
            is_hierarchy_in(viewer != nullptr ? viewer->root() : FileRoot(), fields[4], mount)
                ? path_below(mount, GroupPath(fields[3]), member.group, target.pid)
                : std::nullopt;
        if (!below) {
            continue;
        }
        std::vector<std::string> folders{mount / ""};
        for (const fs::path& name : *below) {
            if (name != ".") {
                folders.insert(folders.begin(), folders.front() / name / "");
            }
        }
        best = folders.size() > best.size() ? folders : best;
    }
}

bool is_in_first_cgroup_namespace() {
    return link_text("/proc/self/ns/cgroup") == "cgroup:[4026531835]";
}

uint64_t number_in_file(const std::string& path) {
    return std::strtoull(read_file(path).value_or("").c_str(), nullptr, 10);
}

} // namespace

std::vector<std::string> control_group_folders(const Process& target, std::string_view controller) {
    std::vector<std::string> folders;
    if (const auto member = membership_of(target, controller)) {
        look_through(nullptr, target, *member, controller, folders);
        // With hostPID the first process has the host's mounts, which show every group.
        const auto first =
            is_in_first_cgroup_namespace() && !folders.empty() ? std::nullopt : Process::find(1);
        if (first) {
            look_through(&*first, target, *member, controller, folders);
        }
        look_through(&target, target, *member, controller, folders);
    }
    return folders;
}

bool may_be_limited(const Process& target, std::string_view controller) {
    const auto member = membership_of(target, controller);
    return member && !(member->group.downs == "." && is_in_first_cgroup_namespace());
}

uint64_t hidden_memory_limit(const std::vector<std::string>& folders) {
    if (folders.empty()) {
        return 0;
    }
    const uint64_t limit = number_of(read_file(folders.front() + "memory.stat").value_or(""),
                                     "hierarchical_memory_limit ");
    const bool is_shown = std::ranges::any_of(folders, [&](const std::string& folder) {
        return number_in_file(folder + "memory.limit_in_bytes") == limit;
    });
    return is_shown || limit > kLargestRealLimit ? 0 : limit;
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
            number_of(counters, version_2 ? "inactive_file " : "total_inactive_file "),
            number_in_file(folder + (version_2 ? "memory.current" : "memory.usage_in_bytes")));
        if (tightest.limit == 0 ||
            elapsed(charged, limit) < elapsed(tightest.charged, tightest.limit)) {
            tightest = {limit, charged,
                        number_of(counters, version_2 ? "active_file " : "total_active_file ")};
        }
    }
    return tightest;
}

} // namespace clrscope::os
