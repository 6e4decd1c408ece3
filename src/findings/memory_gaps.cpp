#include "findings/finding.h"
#include "support/text.h"

namespace clrscope::findings {

void find_memory_gaps(const profile::Analysis& analysis, std::vector<Finding>& out) {
    const profile::Tracking& tracking = analysis.tracking;
    if (tracking.method == profile::AllocationMethod::Ticks) {
        out.push_back({"biased-allocations", std::string(kBiasedAllocations)});
    }
    const auto lost = [&](uint64_t count, std::string_view noun, uint64_t bytes) {
        if (count != 0) {
            out.push_back({"lost-samples",
                           fmt::format("{}{} could not be kept, as clrscope fell behind, so totals "
                                       "are too low. Give it more CPU, or record less at once.",
                                       counted(count, noun),
                                       bytes != 0 ? ", worth " + format_bytes(bytes) + "," : "")});
        }
    };
    lost(tracking.lost_objects, "allocation", tracking.lost_object_bytes);
    lost(tracking.lost_blocks, "native block", tracking.lost_block_bytes);
    lost(tracking.lost_events, "runtime event", 0);
    if (tracking.unfollowed_bytes != 0) {
        out.push_back(
            {"unfollowed-objects",
             fmt::format("Objects worth {} were not followed, as the agent followed its limit of "
                         "500,000 already. Live bytes are too low by those that stayed.",
                         format_bytes(tracking.unfollowed_bytes))});
    }
}

} // namespace clrscope::findings
