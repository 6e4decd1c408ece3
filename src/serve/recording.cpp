#include "serve/recording.h"

#include "profile/merging.h"
#include "profile/request_choice.h"
#include "support/error.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::serve {
namespace {

using namespace profile;

std::string key_of(const Filter& filter) {
    return fmt::format("{:?} {:?} {:?} {} {} {:?} {:?} {} {}", filter.metric, filter.process,
                       filter.thread, filter.from, filter.to, filter.endpoint, filter.trace,
                       index_of(filter.speed), filter.is_physical);
}

std::shared_ptr<Prepared> prepare(Profile source) {
    merge_equal_stacks(source);
    return std::make_shared<Prepared>(std::move(source), Filter());
}

} // namespace

Grouped::Grouped(std::shared_ptr<const Analysis> source, const Groups& groups,
                 const Table<FunctionId, FunctionKey>& keys, const Grouping& grouping)
    : analysis(std::move(source)),
      tree(grouping.changes_nothing()
               ? analysis->tree
               : regroup(analysis->profile, groups, analysis->tree, grouping)),
      functions(grouping.changes_nothing() ? analysis->functions
                                           : function_totals(analysis->profile, tree)),
      side(analysis->profile, keys, tree) {}

Difference::Difference(std::shared_ptr<const Analysis> old_side,
                       std::shared_ptr<const Analysis> new_side)
    : before(std::move(old_side)), after(std::move(new_side)),
      comparison(*before, *after, usual_noise(*after)), by_name(comparison.tree.names.size()) {
    for (const FunctionChange& change : comparison.functions) {
        by_name[change.name] = change;
    }
}

Recording::Recording(Profile source)
    : prepared_(prepare(std::move(source))), groups_(add_groups(prepared_->profile)),
      keys_(function_keys(prepared_->profile)) {}

std::shared_ptr<const Analysis> Recording::analysis(const Filter& filter) {
    return analyses_.get(key_of(filter), [&] { return Analysis(prepared_, filter); });
}

std::shared_ptr<const Grouped> Recording::grouped(const Filter& filter, const Grouping& grouping) {
    const std::string key = fmt::format("{} {} {} {}", key_of(filter), index_of(grouping.level),
                                        grouping.only_mine, fmt::join(grouping.folded, ";"));
    return grouped_.get(key, [&] { return Grouped(analysis(filter), groups_, keys_, grouping); });
}

// What is kept holds both analyses, so no other can have their addresses.
std::shared_ptr<const Difference> Recording::difference(const Grouped& baseline,
                                                        const Grouped& own) {
    return differences_.get(
        fmt::format("{} {}", fmt::ptr(baseline.analysis.get()), fmt::ptr(own.analysis.get())),
        [&] { return Difference(baseline.analysis, own.analysis); });
}

Filter filter_of(const Request& request, const std::string& prefix) {
    Filter filter{request.text("metric"), request.text(prefix + "process"),
                  request.text(prefix + "thread"), request.time(prefix + "from").value_or(0),
                  request.time(prefix + "to").value_or(UINT64_MAX)};
    filter.endpoint = request.text(prefix + "endpoint");
    filter.trace = request.text(prefix + "trace");
    filter.speed = parse_speed(request.text(prefix + "speed"));
    filter.is_physical = request.has("physical");
    if (filter.from >= filter.to) {
        fail("the range must start before it ends.");
    }
    return filter;
}

Grouping grouping_of(const Request& request) {
    using Level = Grouping::Level;
    const std::string group = request.text("group");
    if (!group.empty() && group != "module" && group != "namespace") {
        fail("group: '{}' is neither module nor namespace.", group);
    }
    Grouping grouping{group.empty() ? Level::Function
                                    : (group == "module" ? Level::Module : Level::Namespace),
                      request.has("mine"),
                      {}};
    for (const std::string& pattern : split(request.text("fold"), ';')) {
        if (!trimmed(pattern).empty()) {
            grouping.folded.emplace_back(trimmed(pattern));
        }
    }
    return grouping;
}

} // namespace clrscope::serve
