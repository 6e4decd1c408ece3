#include "findings/service/service.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

using namespace profile;

// A service that does nothing but one quick query is healthy.
bool is_slow(const OperationSite& each) {
    constexpr uint64_t kFewest = 3;
    constexpr Nanos kUsuallySlow = 20 * kMillisecond;
    constexpr Nanos kOftenSlow = 250 * kMillisecond;
    // Most can be quick while a few wait for a lock.
    constexpr Nanos kSlow = 100 * kMillisecond;
    uint64_t slow_ones = 0;
    Nanos their_time = 0;
    for (const Operation* row : each.rows) {
        slow_ones += row->duration >= kSlow ? 1 : 0;
        their_time += row->duration >= kSlow ? row->duration : 0;
    }
    const bool has_tail =
        slow_ones >= std::max(3 * kFewest, each.count / 100) && their_time > each.total / 2;
    return each.count >= kFewest &&
           (each.median >= kUsuallySlow || each.p90 >= kOftenSlow || has_tail) &&
           each.queue < each.total / 2;
}

std::string cure_for(const OperationSite& each, const std::string& text) {
    if (each.kind != IoKind::Sql) {
        return "The time is the other server's: make that faster, cache its answer, or do other "
               "work meanwhile.";
    }
    const std::string lower = to_lower(text);
    if (lower.starts_with("begin") || lower.starts_with("commit") || lower.starts_with("lock ")) {
        return "It waits for the database's locks or its disk. Keep transactions short, and begin "
               "none for reads.";
    }
    constexpr Nanos kUneven = 4;
    if (each.median * kUneven < each.total / each.count &&
        (lower.starts_with("insert") || lower.starts_with("update") ||
         lower.starts_with("delete"))) {
        return fmt::format(
            "Its median is only {}, so the slow ones probably wait for the locks of other "
            "writers. Keep transactions short, or have fewer writers at a time.",
            format_time(each.median));
    }
    return each.reading > each.total / 2
               ? "Most of that is after its first row, while its reader is open: fetch fewer rows, "
                 "or do less for each."
               : "Look at its plan with EXPLAIN, and add an index or rewrite it. `--metric io "
                 "--json` has its whole text.";
}

} // namespace

void find_slow_operations(const Service& service, std::vector<Finding>& out) {
    constexpr double kLeastShare = 0.3;
    for (const OperationSite& each : service.operations) {
        if (each.kind == IoKind::File || each.role != IoRole::Call || !is_slow(each)) {
            continue;
        }
        const Service::Loss loss = service.loss_at(each.site);
        const bool is_repeated = std::ranges::any_of(out, [&](const Finding& other) {
            return other.kind == "n-plus-one" && other.line == each.site.line &&
                   other.function == service.analysis.name_of(each.site.function);
        });
        if (loss.share() < kLeastShare || is_repeated) {
            continue;
        }
        out.push_back(at_site(
            service.profile, each.site,
            {each.kind == IoKind::Sql ? "slow-query" : "slow-call",
             fmt::format(
                 "Slow {}: {} takes {} (the mean of {}, and up to {}), in {}. That is {}. {}",
                 each.kind == IoKind::Sql ? "query" : "call", service.text_of(each),
                 format_time(each.total / each.count), format_count(each.count),
                 format_time(each.longest), place_of(service.profile, each.site), loss.text(),
                 cure_for(each, leaf_of(service.profile, each.site))),
             loss.everywhere}));
    }
}

} // namespace clrscope::findings
