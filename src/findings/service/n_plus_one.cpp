#include "findings/service/service.h"
#include "support/text.h"

namespace clrscope::findings {

void find_n_plus_one(const Service& service, std::vector<Finding>& out) {
    using namespace profile;
    constexpr uint64_t kFewest = 5;
    constexpr double kLeastShare = 0.1;
    for (const OperationSite& each : service.operations) {
        if (each.kind == IoKind::File || each.role != IoRole::Call ||
            each.median_per_request < kFewest ||
            leaf_of(service.profile, each.site) == kOtherText) {
            continue;
        }
        const Service::Loss loss = service.loss_at(each.site);
        // Commands that are sent together make one round trip, which is the cure.
        const bool is_pipelined = each.kind == IoKind::Redis && loss.everywhere < each.total / 2;
        if (loss.share() < kLeastShare || is_pipelined) {
            continue;
        }
        out.push_back(at_site(
            service.profile, each.site,
            {"n-plus-one",
             fmt::format("N+1: {} runs {:.0f} times in each request, in {}. That is {}. {}",
                         service.text_of(each), each.per_request(), service.place_and_caller(each),
                         loss.text(),
                         each.kind == IoKind::Sql ? "Do it for all rows in one statement: a join, "
                                                    "an Include, an IN list or a batch."
                         : each.kind == IoKind::Redis
                             ? "Use a command for several keys, or a batch."
                             : "Ask for all items in one call, or cache them."),
             loss.everywhere}));
    }
}

} // namespace clrscope::findings
