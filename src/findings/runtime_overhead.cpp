#include "findings/finding.h"
#include "profile/own_code.h"
#include "profile/start_up.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

// Fewer samples than this say too little, and every program starts with some compiling.
constexpr Nanos kLeastOverhead = 500 * kMillisecond;

std::string where_generated(const profile::Analysis& analysis) {
    const auto own = rank_own_code(analysis, profile::compiles_generated_code);
    return own.empty() ? "" : " under " + place_of(analysis.profile, own[0].lines[0].site);
}

std::string_view advice_for(const profile::StartUp& start_up) {
    using profile::StartUp;
    if (start_up.parts[StartUp::Optimising] > start_up.parts[StartUp::FirstCalls]) {
        return "Most of that optimises hot methods, which pays off in a long run: leave it out "
               "with "
               "--from. For a program that ends in seconds, set <TieredPGO>false</TieredPGO>.";
    }
    return "If that is warm-up, leave it out with --from. To start faster, publish with "
           "<PublishReadyToRun>true</PublishReadyToRun>.";
}

} // namespace

void find_runtime_overhead(const profile::Analysis& analysis, std::vector<Finding>& out) {
    if (!analysis.is_sampled_time() || analysis.selection.metric == profile::kStallsMetric) {
        return;
    }
    const uint64_t running = analysis.total() - analysis.selection.weight.blocked;
    const profile::StartUp start_up(analysis);
    const auto large_share = [&](profile::Category category) -> std::optional<std::string> {
        const uint64_t time = analysis.tree.running_by_category[profile::index_of(category)];
        const bool starts_slowly = category == profile::Category::Jit && start_up.is_large() &&
                                   time > start_up.total() / 3 &&
                                   start_up.total() >= kLeastOverhead;
        return starts_slowly || (time >= kLeastOverhead && time > running / 5)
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
    const uint64_t jit =
        analysis.tree.running_by_category[profile::index_of(profile::Category::Jit)];
    if (const auto share = large_share(profile::Category::Jit)) {
        const bool is_generated = start_up.generated > jit / 2;
        if (is_generated) {
            out.push_back(
                {"repeated-compilation",
                 fmt::format("Code is generated and compiled again and again{}. Make each compiled "
                             "Regex, expression tree or serializer once, and keep it.",
                             where_generated(analysis)),
                 jit});
        }
        out.push_back(
            {"jit-heavy",
             fmt::format(
                 "The JIT takes {} of the running time. {}", *share,
                 is_generated
                     ? "That is no warm-up: most of it is for code that is generated at run time."
                     : advice_for(start_up)),
             jit});
    }
}

} // namespace clrscope::findings
