#include "jobs/watching/finder.h"

#include "base/short_text.h"
#include "profile/process_names.h"
#include "support/text.h"

namespace clrscope::jobs {
namespace {

constexpr Nanos kFirstPause = 500 * kMillisecond;
constexpr Nanos kLongestPause = 64 * kSecond;
// A runtime that is starting, or the copy of a process under a snapshot, is not worth a word.
constexpr double kSettledSeconds = 5;

} // namespace

bool ProcessFinder::is_wanted(const os::Process& target) const {
    return !target.arguments.empty() && target.pid != (target.socket_only ? 0 : getpid()) &&
           (patterns_.empty()
                ? !profile::is_sdk_tool(target.arguments)
                : std::ranges::any_of(patterns_, [&](const std::string& pattern) {
                      return profile::matches_process(pattern, static_cast<uint32_t>(target.pid),
                                                      target.arguments);
                  }));
}

bool ProcessFinder::is_ready(const os::Process& target, Seen& seen) const {
    if (!is_wanted(target)) {
        return false;
    }
    const bool is_readable = target.is_readable();
    const auto process = is_readable ? target::examine(target) : std::nullopt;
    const bool is_denied =
        !is_readable && (!patterns_.empty() || base_name(target.arguments[0]) == "dotnet");
    const std::string obstacle = process ? process->obstacle : is_denied ? "permission denied" : "";
    if (!obstacle.empty() && target.age_in_seconds() > kSettledSeconds &&
        std::exchange(seen.obstacle, obstacle) != obstacle) {
        note("{0} (pid {1}) is not watched: {2}. `clrscope doctor {1}` tells more.",
             profile::program_name(target.arguments), target.pid, obstacle);
    }
    return process && obstacle.empty();
}

template <class Key, class Find>
void ProcessFinder::look_at(std::map<Key, Seen>& all, const std::vector<Key>& keys,
                            const Find& find, std::vector<os::Process>& found) {
    const Nanos now = monotonic_now();
    std::erase_if(
        all, [&](const auto& entry) { return !std::ranges::binary_search(keys, entry.first); });
    for (const Key& key : keys) {
        Seen& seen = all[key];
        if (now < seen.due) {
            continue;
        }
        const std::optional<os::Process> target = find(key);
        if (target && target->start_ticks != seen.start_ticks) {
            seen = {target->start_ticks, 0, 0, false, ""};
        }
        if (target && !seen.is_found && is_ready(*target, seen)) {
            seen.is_found = true;
            found.push_back(*target);
        }
        seen.pause =
            seen.is_found ? kLongestPause : std::clamp(2 * seen.pause, kFirstPause, kLongestPause);
        seen.due = now + seen.pause;
    }
}

std::vector<os::Process> ProcessFinder::look() {
    std::vector<os::Process> found;
    look_at(by_id_, os::all_process_ids(), os::Process::find, found);
    look_at(by_socket_, target::sockets_nearby(), target::socket_only_process, found);
    return found;
}

} // namespace clrscope::jobs
