#include "findings/finding.h"
#include "profile/collections.h"
#include "support/text.h"

namespace clrscope::findings {

void find_resident_memory(const profile::Analysis& analysis, std::vector<Finding>& out) {
    using namespace profile;
    constexpr uint64_t kLeastKept = 100'000'000;
    for (const auto& [process, accounts] : selected_residents(analysis)) {
        const uint32_t pid = analysis.profile.processes[process].pid;
        const Resident& last = *accounts.back();
        if (last.limit != 0 && last.charged > last.limit / 10 * 9) {
            out.push_back(
                {"memory-limit",
                 fmt::format(
                     "The container of process {} uses {} of its limit of {}. At the limit "
                     "the kernel kills a process. `--metric nativemem` shows what is resident.",
                     pid, format_bytes(last.charged), format_bytes(last.limit)),
                 analysis.process_time()});
        }
        const uint64_t kept = last.part(ResidentPart::MallocFree);
        if (kept >= std::max(kLeastKept, last.total() / 4)) {
            out.push_back(
                {"malloc-retention",
                 fmt::format(
                     "malloc keeps {} that process {} has freed, {} of its resident memory. "
                     "Try MALLOC_ARENA_MAX=2 and MALLOC_TRIM_THRESHOLD_=131072, or call "
                     "malloc_trim.",
                     format_bytes(kept), pid, format_share(kept, last.total()))});
        }
    }
}

} // namespace clrscope::findings
