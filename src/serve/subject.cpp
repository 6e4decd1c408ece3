#include "base/short_text.h"
#include "profile/request_choice.h"
#include "reports/json_parts.h"
#include "serve/recording_routes.h"
#include "support/error.h"
#include "support/text.h"

#include <cmath>

namespace clrscope::serve {
namespace {

using namespace profile;

double scale_between(const Analysis& before, const Analysis& after, const std::string& by) {
    const auto measure = [&](const Analysis& side) {
        return static_cast<double>(by == "time"    ? side.process_time()
                                   : by == "share" ? side.total()
                                                   : selected_requests(side).size());
    };
    const double ratio = measure(after) / measure(before);
    return std::isfinite(ratio) ? ratio : 1;
}

} // namespace

std::vector<RequestId> selected_requests(const Analysis& analysis) {
    std::vector<RequestId> ids;
    for (const auto& [name, own] : timed_requests(analysis.profile, analysis.selection)) {
        std::ranges::copy_if(own, std::back_inserter(ids),
                             [&](RequestId id) { return analysis.selection.takes(id); });
    }
    return ids;
}

Subject::Subject(Recordings& recordings, const Request& request)
    : recording(recordings.current.get()), grouping(grouping_of(request)) {
    Filter filter = recording->filter_of(request);
    if (!request.has("base")) {
        selected = recording->analysis(filter);
        grouped = recording->grouped(filter, grouping);
        return;
    }
    const bool is_of_itself = request.text("base") == "self";
    Recording* other = is_of_itself ? recording.get() : recordings.baseline.get();
    if (other == nullptr) {
        fail("there is no other recording to compare with. Name one with --baseline.");
    }
    filter.is_physical =
        filter.is_physical || !have_like_contexts(profile(), other->profile(), filter.metric);
    selected = recording->analysis(filter);
    Filter old_filter = is_of_itself ? other->filter_of(request, "base_") : filter;
    old_filter.metric = selected->selection.metric;
    old_filter.is_physical = filter.is_physical;
    try {
        old_selected = other->analysis(old_filter);
    } catch (const Error& error) {
        fail("in the baseline, {}", error.what());
    }
    const std::string by = request.text("scale");
    is_as_diff = by != "time" && by != "share" && by != "count";
    if (is_as_diff && profile().settings.has_requests && other->profile().settings.has_requests) {
        by_request_ = difference();
        const auto& found = by_request_->comparison.requests;
        requests = found ? &*found : nullptr;
    }
    const EndpointScales* scales = requests != nullptr ? &requests->scales : nullptr;
    grouped = recording->grouped(filter, grouping, {scales, false});
    baseline = other->grouped(old_filter, grouping, {scales, scales != nullptr});
    scale = is_as_diff ? 1 : scale_between(*old_selected, *selected, by);
}

std::shared_ptr<const Difference> Subject::difference() const {
    return recording->difference(old_selected, selected);
}

PartComparison Subject::parts() const {
    const auto rows = std::ranges::count_if(
        grouped->functions, [](const FunctionTotals& each) { return each.total != 0; });
    double largest_scale = requests != nullptr ? 0 : 1;
    for (const auto& [name, own] : requests != nullptr ? requests->scales : EndpointScales()) {
        largest_scale = std::max(largest_scale, own);
    }
    return {*old_selected,
            *selected,
            static_cast<size_t>(rows),
            scale,
            largest_scale,
            requests != nullptr ? requests->noise : usual_noise(*selected)};
}

Json change_json(const Change& change) {
    const auto larger =
        static_cast<double>(std::max(change.net.sides[0].total, change.net.sides[1].total));
    const bool is_significant = change.verdict == Verdict::More || change.verdict == Verdict::Less;
    return {std::llround(change.net.change()), std::ceil(change.error()),
            is_significant ? change.net.change() / larger : 0,
            std::llround(change.measured.change() - change.net.change())};
}

std::string key_text(FunctionKey key) {
    return fmt::format("{:x}", key);
}

Json function_json(FunctionKey key, const Function& function, const Module& module) {
    return {{"key", key_text(key)},
            {"name", function.name},
            {"module", base_name(module.path)},
            {"kind", reports::kKindNames[index_of(function.kind)]}};
}

Json function_json(const Grouped& grouped, FunctionId id) {
    const Profile& profile = grouped.analysis->profile;
    const Function& function = profile.functions[id];
    return function_json((*grouped.side.keys)[id], function, profile.modules[function.module]);
}

bool is_found(const std::string& search, const Function& function, const Module& module) {
    return contains(to_lower(function.name), search) ||
           contains(to_lower(base_name(module.path)), search);
}

} // namespace clrscope::serve
