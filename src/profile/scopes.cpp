#include "profile/scopes.h"

#include "support/error.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::profile {
namespace {

using ScopePath = std::vector<std::string>;
using ByPath = std::map<ScopePath, ScopeTotal>;

bool is_or_matches(const std::string& pattern, const std::string& text) {
    return pattern == text || matches_glob(pattern, text);
}

// Its namespace and its class may be left out.
bool matches_test(const std::string& pattern, const std::string& name) {
    return !name.empty() && (is_or_matches(pattern, name) || matches_glob("*[.+]" + pattern, name));
}

std::string label_in(const Scope& scope, const std::string& name) {
    const auto found = scope.labels.find(name);
    return found != scope.labels.end() ? found->second : "";
}

// By its name, or with those around it as the report lists it: "import > parse".
bool is_in_region(const std::string& pattern, const Scope& scope) {
    const bool has_path = contains(pattern, " > ");
    for (auto first = scope.regions.begin(); first != scope.regions.end(); ++first) {
        for (auto end = has_path ? scope.regions.end() : first + 1; end != first; --end) {
            if (is_or_matches(pattern, fmt::format("{}", fmt::join(first, end, " > ")))) {
                return true;
            }
        }
    }
    return false;
}

bool passes(const Filter& filter, const Scope& scope) {
    return !scope.is_unread && (filter.test.empty() || matches_test(filter.test, scope.test)) &&
           (filter.region.empty() || is_in_region(filter.region, scope)) &&
           std::ranges::all_of(filter.labels, [&](const auto& label) {
               return is_or_matches(label.second, label_in(scope, label.first));
           });
}

const std::set<std::string>& values_of(const ScopeNames& known, const std::string& label) {
    if (known.labels.empty()) {
        throw UsageError("no sample of this file has a label from Profiler.Label. Labels of "
                         "processes choose from the folder of a `watch` or from ClickHouse. "
                         "For a file use --process.");
    }
    if (!known.labels.contains(label)) {
        std::set<std::string> names;
        std::ranges::for_each(known.labels, [&](const auto& each) { names.insert(each.first); });
        fail("no sample has the label '{}'. The recording has: {}.", label, some_of(names));
    }
    return known.labels.at(label);
}

void check_pattern(std::string_view what, const std::string& pattern,
                   const std::set<std::string>& names) {
    if (std::ranges::none_of(names,
                             [&](const auto& name) { return is_or_matches(pattern, name); })) {
        fail("no {} with samples matches '{}'. {}", what, pattern,
             names.empty() ? "A program marks regions with Profiler.Region."
                           : fmt::format("The recording has: {}.", some_of(names)));
    }
}

void check_names(const Profile& profile, const Filter& filter) {
    const ScopeNames known(profile);
    if (!filter.test.empty() && known.tests.empty()) {
        fail("this file knows no tests. Record with `clrscope run -- dotnet test`, or with "
             "--tests.");
    }
    if (!filter.test.empty() && std::ranges::none_of(known.tests, [&](const std::string& name) {
            return matches_test(filter.test, name);
        })) {
        std::set<std::string> near;
        std::ranges::copy_if(known.tests, std::inserter(near, near.end()),
                             [&](const std::string& name) {
                                 return contains(to_lower(name), to_lower(filter.test));
                             });
        fail("no test matches '{}'. Give a whole name, or a pattern with *. The recording has: {}.",
             filter.test, some_of(near.empty() ? known.tests : near));
    }
    if (!filter.region.empty() && std::ranges::none_of(profile.scopes, [&](const Scope& scope) {
            return is_in_region(filter.region, scope);
        })) {
        check_pattern("region", filter.region, known.regions);
    }
    for (const auto& [name, pattern] : filter.labels) {
        const std::set<std::string>& values = values_of(known, name);
        if (!is_or_matches(pattern, "")) {
            check_pattern("value of " + name, pattern, values);
        }
    }
    if (!filter.group_by.empty()) {
        values_of(known, filter.group_by);
    }
}

void add_test_runs(const Analysis& analysis, ByPath& tests) {
    const Selection& selection = analysis.selection;
    for (const TestRun& run : analysis.profile.test_runs) {
        const std::string& name = analysis.profile.texts[run.name];
        // Under any other filter, a test is of interest only if it has samples.
        const bool is_chosen = selection.test.empty() ? (selection.scopes.size() == 0 &&
                                                         selection.requests.size() == 0) ||
                                                            tests.contains({name})
                                                      : matches_test(selection.test, name);
        if (is_chosen && selection.from <= run.time && run.time < selection.to &&
            std::ranges::binary_search(selection.processes, run.process)) {
            ScopeTotal& test = tests[{name}];
            const auto before = test.runs++ == 0 ? 0 : test.duration;
            test.duration =
                before && run.is_timed ? std::optional(*before + run.duration) : std::nullopt;
        }
    }
}

template <class Key> std::vector<ScopeTotal> rows_by(const ByPath& all, const Key& key_of) {
    std::vector<std::pair<decltype(key_of(ScopePath(), ScopeTotal())), ScopeTotal>> keyed;
    for (const auto& [path, total] : all) {
        keyed.emplace_back(key_of(path, total), total).second.path = path;
    }
    std::ranges::stable_sort(keyed, {}, [](const auto& each) -> const auto& { return each.first; });
    std::vector<ScopeTotal> rows;
    std::ranges::transform(keyed, std::back_inserter(rows), [](auto& each) { return each.second; });
    return rows;
}

} // namespace

ScopeNames::ScopeNames(const Profile& profile) {
    for (const TestRun& run : profile.test_runs) {
        tests.insert(profile.texts[run.name]);
    }
    for (const Scope& scope : profile.scopes) {
        tests.insert(scope.test);
        regions.insert(scope.regions.begin(), scope.regions.end());
        for (const auto& [name, value] : scope.labels) {
            labels[name].insert(value);
        }
    }
    tests.erase("");
}

bool has_scopes(const Profile& profile, std::string_view metric) {
    const Metric* known = find_metric(metric);
    return profile.has_scopes() && known != nullptr && known->has_contexts;
}

void choose_scopes(const Profile& profile, const Filter& filter, Selection& selection) {
    if (!filter.limits_scopes() && filter.group_by.empty()) {
        return;
    }
    check_names(profile, filter);
    if (filter.limits_scopes()) {
        if (!has_scopes(profile, selection.metric)) {
            fail("the metric '{}' is not known by test, region or label. Choose another with "
                 "--metric.",
                 selection.metric);
        }
        selection.whole_processes = false;
        selection.test = filter.test;
        for (const Scope& scope : profile.scopes) {
            selection.scopes.add(passes(filter, scope) ? 1 : 0);
        }
    }
}

ScopeTotals scope_totals(const Analysis& analysis) {
    const Profile& profile = analysis.profile;
    ScopeTotals totals;
    ByPath tests;
    ByPath regions;
    ByPath labels;
    const auto add = [&](const std::string& metric, const Scope& scope, const Weight& weight) {
        if (scope.is_unread) {
            totals.unread.by_metric[metric] += weight;
            return;
        }
        (scope.test.empty() ? totals.outside_tests : tests[{scope.test}]).by_metric[metric] +=
            weight;
        totals.outside_regions.by_metric[metric] += scope.regions.empty() ? weight : Weight{};
        for (auto end = scope.regions.end(); end != scope.regions.begin(); --end) {
            regions[ScopePath(scope.regions.begin(), end)].by_metric[metric] += weight;
        }
        for (const auto& [name, value] : scope.labels) {
            labels[{name, value}].by_metric[metric] += weight;
        }
    };
    for (const std::string& metric : profile.settings.metrics) {
        std::map<ScopeId, Weight> sums;
        if (has_scopes(profile, metric)) {
            for_each_selected(
                profile, analysis.selection.for_metric(metric),
                [&](const Selected& each) { sums[each.context.scope] += each.weight; });
        }
        for (const auto& [id, weight] : sums) {
            add(metric, profile.scopes[id], weight);
        }
    }
    add_test_runs(analysis, tests);

    const auto lightness = [&](const ScopeTotal& total) {
        return UINT64_MAX - std::max(total.of(analysis.selection.metric).total,
                                     analysis.is_sampled_time() ? total.duration.value_or(0) : 0);
    };
    totals.tests =
        rows_by(tests, [&](const ScopePath&, const ScopeTotal& each) { return lightness(each); });
    totals.labels = rows_by(labels, [&](const ScopePath& path, const ScopeTotal& each) {
        return std::pair(path[0], lightness(each));
    });
    totals.regions = rows_by(regions, [&](const ScopePath& path, const ScopeTotal&) {
        std::vector<std::pair<uint64_t, std::string>> key;
        for (ScopePath outer; outer.size() < path.size();) {
            outer.push_back(path[outer.size()]);
            key.emplace_back(lightness(regions.at(outer)), outer.back());
        }
        return key;
    });
    return totals;
}

} // namespace clrscope::profile
