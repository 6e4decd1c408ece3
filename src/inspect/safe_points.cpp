#include "inspect/live_image.h"
#include "inspect/live_process.h"
#include "runtime/facts.h"
#include "runtime/questions.h"
#include "support/text.h"

#include <set>
#include <thread>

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

} // namespace

std::string find_unsuspendable_thread(const LiveProcess& process) {
    const os::Process& target = process.target();
    if (!target.open_memory()) {
        return "";
    }
    const auto image = process.glance();
    std::map<pid_t, std::string> suspects;
    std::set<uint32_t> cooperative = cooperative_threads(*image);
    for (const pid_t tid : target.thread_ids()) {
        if (cooperative.contains(static_cast<uint32_t>(target.own_thread_id(tid)))) {
            suspects[tid] = os::why_not_interruptible(target, tid);
        }
    }
    std::erase_if(suspects, [](const auto& each) { return each.second.empty(); });
    for (int look = 0; look < kSafePointLooks && !suspects.empty(); ++look) {
        std::this_thread::sleep_for(kBetweenSafePointLooks);
        cooperative = cooperative_threads(*image);
        std::erase_if(suspects, [&](const auto& each) {
            return !cooperative.contains(os::identify_thread(target, each.first).os_id) ||
                   os::why_not_interruptible(target, each.first) != each.second;
        });
    }
    return suspects.empty()
               ? ""
               : fmt::format("its thread '{}' does not reach a safe point, and all others would "
                             "wait for it",
                             os::identify_thread(target, suspects.begin()->first).name);
}

} // namespace clrscope::inspect
