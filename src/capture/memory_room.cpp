#include "capture/memory_room.h"

#include "capture/control_group.h"
#include "support/text.h"

#include <filesystem>

namespace clrscope::capture {

MemoryRoom::MemoryRoom(const Target& target) {
    const std::vector<std::string> groups = control_group_folders(target, "memory");
    is_known_ = !groups.empty() || !may_be_limited(target, "memory");
    all_.hidden = hidden_memory_limit(groups);
    // Only groups with a limit are worth reading again and again.
    std::ranges::copy_if(groups, std::back_inserter(all_.groups), [](const std::string& group) {
        return tightest_memory_limit({group}).limit != 0;
    });

    const std::vector<std::string> own =
        control_group_folders(Target::find(getpid()).value_or(target), "memory");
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
    const std::string machine = "\n" + read_file("/proc/meminfo").value_or("");
    const uint64_t available = kilobytes_in(machine, "MemAvailable");
    uint64_t left = available == 0 ? UINT64_MAX : available;
    if (const MemoryLimit group = tightest_memory_limit(limits.groups); group.limit != 0) {
        left = std::min(left, elapsed(group.charged, group.limit + group.active_cache));
    }
    // No group uses more than the whole machine does.
    const uint64_t used = elapsed(available, kilobytes_in(machine, "MemTotal"));
    return limits.hidden == 0 ? left : std::min(left, elapsed(used, limits.hidden));
}

uint64_t kilobytes_in(const std::string& text, std::string_view label) {
    const size_t at = text.find(fmt::format("\n{}:", label));
    return at == std::string::npos
               ? 0
               : std::strtoull(&text[at + label.size() + 2], nullptr, 10) * 1024;
}

} // namespace clrscope::capture
