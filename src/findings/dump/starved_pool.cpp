#include "clr/bcl/thread_pool.h"
#include "findings/dump/dump_findings.h"
#include "process/stacks.h"
#include "support/text.h"

#include <map>

namespace clrscope::findings {

void find_starved_pool(const process::Process& process, Diagnoses& out) {
    using namespace process;
    std::vector<uint32_t> blocked;
    std::map<std::string, size_t> places;
    size_t busy = 0;
    for (const Thread& thread : process.threads) {
        if (thread.is_pool_worker && has_frame(thread.frames, clr::bcl::kDispatchWork)) {
            ++busy;
            if (thread.wait.kind == WaitKind::Task) {
                blocked.push_back(thread.os_id);
                ++places[in_own_frame(thread.frames)];
            }
        }
    }
    // A pool that may still start or wake a thread is not starved.
    const auto& pool = process.pool;
    if (!pool || !pool->counts || pool->queued == 0 || pool->counts->working < pool->counts->goal ||
        blocked.empty() || blocked.size() * 4 < busy * 3) {
        return;
    }
    const auto& [place, count] =
        *std::ranges::max_element(places, {}, &decltype(places)::value_type::second);
    out.push_back(
        {"thread-pool-starvation",
         fmt::format("The thread pool is starved by sync over async: {} of its {} blocked on a "
                     "task, {}{}, while {} for a thread. "
                     "Await the task there in place of .Result or .Wait().",
                     format_count(blocked.size()),
                     counted(busy, "busy thread") + (blocked.size() == 1 ? " is" : " are"),
                     count == blocked.size() ? "all" : format_count(count) + " of them", place,
                     counted(pool->queued, "queued item") +
                         (pool->queued == 1 ? " waits" : " wait")),
         blocked, true});
}

} // namespace clrscope::findings
