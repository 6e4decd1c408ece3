#include "findings/finding.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

// Fewer samples than this say too little, and every program starts with some compiling.
constexpr Nanos kLeastOverhead = 500 * kMillisecond;

} // namespace

void find_runtime_overhead(const profile::Analysis& analysis, std::vector<Finding>& out) {
    if (!analysis.is_sampled_time() || analysis.selection.metric == profile::kStallsMetric) {
        return;
    }
    const uint64_t running = analysis.total() - analysis.selection.weight.blocked;
    const auto large_share = [&](profile::Category category) -> std::optional<std::string> {
        const uint64_t time = analysis.tree.running_by_category[profile::index_of(category)];
        return time >= kLeastOverhead && time > running / 5
                   ? std::optional(format_share(time, running))
                   : std::nullopt;
    };
    if (const auto share = large_share(profile::Category::Gc)) {
        out.push_back(
            {"gc-heavy",
             fmt::format("Garbage collection takes {} of the running time. `--function '[gc]'` "
                         "shows the allocations that trigger it.",
                         *share),
             // After its causes, where they are known.
             analysis.has_metric(profile::kGcMetric)
                 ? cost_of_collections(analysis)
                 : analysis.tree.running_by_category[profile::index_of(profile::Category::Gc)]});
    }
    if (const auto share = large_share(profile::Category::Jit)) {
        out.push_back(
            {"jit-heavy",
             fmt::format("The JIT takes {} of the running time. If that is warm-up, leave "
                         "it out with --from, or publish as ReadyToRun.",
                         *share),
             analysis.tree.running_by_category[profile::index_of(profile::Category::Jit)]});
    }
}

} // namespace clrscope::findings
