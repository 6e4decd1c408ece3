#include "inspect/safe_points.h"

#include "inspect/live_image.h"
#include "inspect/questions.h"
#include "inspect/runtime_facts.h"
#include "support/text.h"

#include <filesystem>

namespace clrscope::inspect {
namespace {

// The runtime's own waits in cooperative mode are shorter.
constexpr int kSafePointLooks = 6;
constexpr auto kBetweenSafePointLooks = std::chrono::milliseconds(50);

// By the ids that the process knows.
std::set<uint32_t> cooperative_threads(const Image& image) {
    std::optional<HeapLayout> layout;
    Questions questions;
    questions.add(layout, read_threads);
    questions.ask(image);
    std::set<uint32_t> ids;
    for (const ManagedThread& thread : layout.value_or(HeapLayout()).threads) {
        if (thread.is_cooperative) {
            ids.insert(thread.os_id);
        }
    }
    return ids;
}

// What keeps a thread in cooperative mode from a safe point, in words that stay the same for as
// long as that lasts. Empty if nothing does.
std::string hindrance_of(const capture::Target& target, pid_t tid) {
    const std::string status =
        read_file(target.proc_path(fmt::format("task/{}/status", tid))).value_or("");
    const auto value = [&](std::string_view label) {
        const auto values = capture::status_values(status, label);
        return values.empty() ? "" : values[0];
    };
    if (value("State").starts_with('S') || value("State").starts_with('D')) {
        // Unlike its count of switches, this stays the same when a signal restarts the call.
        return "sleeps in " +
               read_file(target.proc_path(fmt::format("task/{}/syscall", tid))).value_or("");
    }
    // The runtime interrupts a loop with SIGRTMIN, which is 34 on glibc and 35 on musl.
    constexpr uint64_t kActivation = uint64_t{3} << 33U;
    const uint64_t blocked = std::strtoull(value("SigBlk").c_str(), nullptr, 16);
    return (blocked & kActivation) != 0 ? "blocks the signal" : "";
}

} // namespace

std::string find_unsuspendable_thread(const LiveProcess& process) {
    const capture::Target& target = process.target();
    if (!open_regular_file(target.proc_path("mem"))) {
        return "";
    }
    const auto image = process.glance();
    std::map<pid_t, std::string> suspects;
    std::set<uint32_t> cooperative = cooperative_threads(*image);
    std::error_code error;
    for (std::filesystem::directory_iterator item(target.proc_path("task"), error);
         item != end(item) && !cooperative.empty(); item.increment(error)) {
        const pid_t tid = std::stoi(item->path().filename());
        if (cooperative.contains(identify_thread(target, tid).os_id)) {
            suspects[tid] = hindrance_of(target, tid);
        }
    }
    std::erase_if(suspects, [](const auto& each) { return each.second.empty(); });
    for (int look = 0; look < kSafePointLooks && !suspects.empty(); ++look) {
        std::this_thread::sleep_for(kBetweenSafePointLooks);
        cooperative = cooperative_threads(*image);
        std::erase_if(suspects, [&](const auto& each) {
            return !cooperative.contains(identify_thread(target, each.first).os_id) ||
                   hindrance_of(target, each.first) != each.second;
        });
    }
    return suspects.empty()
               ? ""
               : fmt::format("its thread '{}' does not reach a safe point, and all others would "
                             "wait for it",
                             identify_thread(target, suspects.begin()->first).name);
}

} // namespace clrscope::inspect
