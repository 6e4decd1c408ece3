#include "serve/recording.h"

#include "profile/merging.h"
#include "profile/request_choice.h"
#include "store/query.h"
#include "support/error.h"
#include "support/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace clrscope::serve {
namespace {

using namespace profile;

constexpr size_t kMostTransforms = 100;

std::string key_of(const Filter& filter) {
    return fmt::format("{:?} {:?} {:?} {} {} {:?} {:?} {} {} {} {:?} {:?} {}", filter.metric,
                       filter.process, filter.thread, filter.from, filter.to, filter.endpoint,
                       filter.trace, index_of(filter.request), index_of(filter.speed),
                       filter.is_physical, filter.test, filter.region, filter.labels);
}

std::string key_of(const Grouping& grouping, ByRequest by_request) {
    std::string key = fmt::format("{} {} {} {}", index_of(grouping.level), grouping.only_mine,
                                  fmt::join(grouping.folded, ";"), by_request.is_old);
    for (const Transform& each : grouping.transforms) {
        key += fmt::format(" {}-{}", index_of(each.kind), each.key);
    }
    for (const auto& [name, scale] :
         by_request.scales != nullptr ? *by_request.scales : EndpointScales()) {
        key += fmt::format(" {:?} {}", name, scale);
    }
    return key;
}

std::shared_ptr<Prepared> prepare(Profile source, const Filter& filter) {
    merge_equal_stacks(source);
    return std::make_shared<Prepared>(std::move(source), filter);
}

Transform transform_in(const std::string& text) {
    const std::vector<std::string> parts = split(text, '-');
    const auto* kind = std::ranges::find(kTransformNames, parts.size() == 2 ? parts[0] : "");
    const auto key = kind != kTransformNames.end() ? parse_number(parts[1], 16) : std::nullopt;
    if (!key) {
        fail("transforms: '{}' is not one. Remove it from the address.", text);
    }
    return {static_cast<Transform::Kind>(kind - kTransformNames.begin()), *key};
}

} // namespace

Grouped::Grouped(std::shared_ptr<const Analysis> source, const Groups& groups,
                 std::optional<CallTree> changed_tree)
    : analysis(std::move(source)), own_tree(std::move(changed_tree)),
      tree(own_tree ? *own_tree : analysis->tree),
      functions(own_tree ? function_totals(analysis->profile, tree) : analysis->functions),
      side(analysis->profile, groups.keys, tree) {}

Difference::Difference(std::shared_ptr<const Analysis> old_side,
                       std::shared_ptr<const Analysis> new_side)
    : before(std::move(old_side)), after(std::move(new_side)),
      comparison(*before, *after, usual_noise(*after)), by_name(comparison.tree.names.size()) {
    for (const FunctionChange& change : comparison.functions) {
        by_name[change.name] = change;
    }
}

Recording::Recording(Profile source, Filter outer)
    : outer_(std::move(outer)), prepared_(prepare(std::move(source), outer_)),
      groups_(add_groups(prepared_->profile)) {}

Filter Recording::filter_of(const Request& request, const std::string& prefix) const {
    Filter filter = outer_;
    const auto take = [&](std::string& text, const std::string& name) {
        text = request.has(name) ? request.text(name) : text;
    };
    take(filter.metric, "metric");
    take(filter.process, prefix + "process");
    take(filter.thread, prefix + "thread");
    take(filter.endpoint, prefix + "endpoint");
    take(filter.trace, prefix + "trace");
    take(filter.test, prefix + "test");
    take(filter.region, prefix + "region");
    if (request.has(prefix + "label")) {
        store::add_label(filter.labels, request.text(prefix + "label"), "label");
    }
    filter.from = request.time(prefix + "from").value_or(filter.from);
    filter.to = request.time(prefix + "to").value_or(filter.to);
    filter.request = static_cast<RequestId>(request.number(prefix + "request", 0));
    if (request.has(prefix + "speed")) {
        filter.speed = parse_speed(request.text(prefix + "speed"));
    }
    filter.is_physical = filter.is_physical || request.has("physical");
    if (filter.from >= filter.to) {
        fail("the range must start before it ends.");
    }
    return filter;
}

std::shared_ptr<const Analysis> Recording::analysis(const Filter& filter) {
    return analyses_.get(key_of(filter), [&] { return Analysis(prepared_, filter); });
}

std::shared_ptr<const Grouped> Recording::grouped(const Filter& filter, const Grouping& grouping,
                                                  ByRequest by_request) {
    return grouped_.get(key_of(filter) + key_of(grouping, by_request), [&] {
        auto source = analysis(filter);
        if (grouping.leaves_stacks_out()) {
            source = std::make_shared<const Analysis>(
                prepared_, narrowed(profile(), groups_, source->selection, grouping));
        }
        std::optional<CallTree> tree;
        if (by_request.scales != nullptr) {
            tree = tree_by_request(*source, *by_request.scales, by_request.is_old);
        }
        if (!grouping.changes_nothing()) {
            tree = regroup(profile(), groups_, tree ? *tree : source->tree, grouping);
        }
        return Grouped(source, groups_, std::move(tree));
    });
}

// What is kept holds both analyses, so no other can have their addresses.
std::shared_ptr<const Difference> Recording::difference(std::shared_ptr<const Analysis> before,
                                                        std::shared_ptr<const Analysis> after) {
    return differences_.get(fmt::format("{} {}", fmt::ptr(before.get()), fmt::ptr(after.get())),
                            [&] { return Difference(std::move(before), std::move(after)); });
}

std::shared_ptr<const Json> Recording::remembered(const std::string& name, const Filter& filter,
                                                  Json (*make)(const Analysis&)) {
    return answers_.get(name + key_of(filter), [&] { return make(*analysis(filter)); });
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
    for (const std::string& text : split(request.text("transforms"), '.')) {
        if (!text.empty()) {
            grouping.transforms.push_back(transform_in(text));
        }
    }
    if (grouping.transforms.size() > kMostTransforms) {
        fail("there are more than {} transforms. Remove some, or fold with a pattern.",
             kMostTransforms);
    }
    return grouping;
}

} // namespace clrscope::serve
