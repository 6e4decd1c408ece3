#include "findings/dump/dump_findings.h"
#include "support/text.h"
#include <fmt/format.h>

namespace clrscope::findings {

Diagnoses diagnose(const process::Process& process, bool is_looked_at_again) {
    const process::WaitGraph graph(process);
    Diagnoses found;
    find_crash(process, found);
    find_memory_shortage(process, found);
    find_deadlocks(process, graph, found);
    find_stuck_awaits(process, graph, found);
    find_held_up_collection(process, is_looked_at_again, found);
    find_starved_pool(process, found);
    find_stuck_finalizer(process, graph, found);
    find_native_memory(process, found);
    return found;
}

std::string behind_text(size_t threads, const process::Sufferers& sufferers) {
    std::vector<std::string> parts;
    if (threads != 0) {
        parts.push_back(counted(threads, "more thread"));
    }
    if (const auto& requests = sufferers.requests; !requests.empty()) {
        const process::Request& oldest = *requests[0];
        parts.push_back(fmt::format("{} ({}{} {}{})", counted(requests.size(), "request"),
                                    requests.size() > 1 ? "such as " : "", oldest.method,
                                    oldest.path,
                                    oldest.age ? ", for " + format_time(*oldest.age) : ""));
    }
    return parts.empty() ? ""
                         : fmt::format(" {} {} held up.", fmt::join(parts, " and "),
                                       threads + sufferers.requests.size() == 1 ? "is" : "are");
}

void keep_lasting(Diagnoses& found, const Diagnoses& earlier) {
    std::erase_if(found, [&](const Diagnosis& now) {
        return now.may_pass && std::ranges::none_of(earlier, [&](const Diagnosis& before) {
                   return before.kind == now.kind && before.progress == now.progress &&
                          (!now.tasks.empty() ||
                           std::ranges::find_first_of(now.threads, before.threads) !=
                               now.threads.end());
               });
    });
}

} // namespace clrscope::findings
