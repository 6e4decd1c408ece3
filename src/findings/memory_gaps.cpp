#include "findings/finding.h"
#include "profile/collections.h"
#include "profile/memory_use.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

void find_rare_collections(const profile::Analysis& analysis, std::vector<Finding>& out) {
    const auto collections = profile::selected_collections(analysis);
    const auto [start, end] = analysis.period();
    if (!analysis.has_metric(profile::kLiveMetric) ||
        (!collections.empty() && collections.back()->time > start + (end - start) / 2)) {
        return;
    }
    // A process that has gone idle has little that is not known.
    if (const profile::Lifetimes all = profile::lifetimes(analysis);
        all.unjudged > all.followed / 2) {
        out.push_back(
            {"too-few-collections",
             fmt::format("No GC ran{}, so it is not known what is alive of the {} allocated {}, "
                         "and growth would not show. Record for longer.",
                         collections.empty() ? ""
                                             : " after " + format_time(collections.back()->time),
                         format_bytes(all.unjudged), collections.empty() ? "meanwhile" : "since")});
    }
}

} // namespace

void find_memory_gaps(const profile::Analysis& analysis, std::vector<Finding>& out) {
    const profile::Tracking& tracking = analysis.tracking;
    const bool shows_objects = analysis.metric().has(profile::Section::Types);
    const bool blames_objects = std::ranges::any_of(out, [](const Finding& each) {
        return each.kind == "boxing" || each.kind == "leak-suspect" ||
               each.kind == "mid-life-promotion" || each.kind == "large-object-churn";
    });
    if (tracking.method == profile::AllocationMethod::Ticks && (shows_objects || blames_objects)) {
        out.push_back({"biased-allocations", std::string(kBiasedAllocations)});
    }
    if (shows_objects) {
        find_rare_collections(analysis, out);
    }
    const auto lost = [&](uint64_t count, std::string_view noun, uint64_t bytes) {
        if (count != 0) {
            out.push_back(
                {"lost-samples",
                 fmt::format("{}{} could not be kept, as clrscope fell behind, so totals "
                             "are too low. Give it more CPU, or record less at once.",
                             counted(count, noun),
                             bytes != 0 ? ", worth about " + format_bytes(bytes) + "," : "")});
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
