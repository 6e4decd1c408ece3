#include "profile/scopes.h"
#include "reports/json_parts.h"
#include "reports/sections.h"
#include "reports/wording.h"

#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using namespace profile;

// The selected metric, and beside it CPU time and allocations.
class ScopeTable {
public:
    ScopeTable(const Analysis& analysis, bool is_of_tests, const std::string& title)
        : analysis_(&analysis), is_of_tests_(is_of_tests), metrics_{analysis.selection.metric} {
        for (const std::string_view other : {kCpuMetric, kAllocMetric}) {
            if (other != metrics_[0] && analysis.has_metric(other)) {
                metrics_.emplace_back(other);
            }
        }
        cells_.titles = metrics_;
        cells_.titles.insert(cells_.titles.begin(), "share");
        if (is_of_tests) {
            cells_.titles.insert(cells_.titles.end(), {"duration", "runs"});
        }
        cells_.titles.push_back(title);
    }

    void add(const ScopeTotal& total, const std::string& name) {
        std::vector<std::string> row{format_share(total.of(metrics_[0]).total, analysis_->total())};
        for (const std::string& metric : metrics_) {
            // Without a sample it is small, but may not be zero.
            const uint64_t amount = total.of(metric).total;
            row.push_back(amount == 0 ? "-" : format_amount(find_metric(metric)->unit, amount));
        }
        if (is_of_tests_) {
            row.push_back(total.duration ? format_time(*total.duration) : "");
            row.push_back(total.runs != 0 ? format_count(total.runs) : "");
        }
        row.push_back(name);
        cells_.rows.push_back(std::move(row));
    }

    void add_rest(size_t all, size_t shown, std::string_view noun) {
        if (all > shown) {
            cells_.rows.emplace_back(cells_.titles.size()).back() =
                fmt::format("and {} (--top)", counted(all - shown, noun));
        }
    }

    void add_unless_empty(const ScopeTotal& total, const std::string& name) {
        if (total.of(metrics_[0]).total != 0) {
            add(total, name);
        }
    }

    Cells take() { return std::move(cells_); }

private:
    const Analysis* analysis_;
    bool is_of_tests_;
    std::vector<std::string> metrics_;
    Cells cells_;
};

constexpr const char* kUnreadRow = "could not be read";

Cells test_table(const Analysis& analysis, const ScopeTotals& totals, size_t rows) {
    ScopeTable table(analysis, true, "Tests (--test)");
    for (const ScopeTotal& test : first_of(totals.tests, rows)) {
        table.add(test, test.path[0]);
    }
    table.add_rest(totals.tests.size(), rows, "other test");
    table.add_unless_empty(totals.outside_tests, "outside any test method");
    table.add_unless_empty(totals.unread, kUnreadRow);
    return table.take();
}

// One weighs no less than those inside it, so the heaviest rows make a tree.
Cells region_table(const Analysis& analysis, const ScopeTotals& totals, size_t rows) {
    std::vector<const ScopeTotal*> shown;
    std::ranges::transform(totals.regions, std::back_inserter(shown),
                           [](const ScopeTotal& each) { return &each; });
    std::ranges::stable_sort(shown, std::greater{}, [&](const ScopeTotal* each) {
        return each->of(analysis.selection.metric).total;
    });
    shown.resize(std::min(shown.size(), rows));
    std::ranges::sort(shown);
    ScopeTable table(analysis, false, "Regions (--region)");
    for (const ScopeTotal* region : shown) {
        table.add(*region, fmt::format("{}", fmt::join(region->path, " > ")));
    }
    table.add_rest(totals.regions.size(), rows, "other region");
    table.add_unless_empty(totals.outside_regions,
                           analysis.profile.settings.launched
                               ? "outside any region"
                               : "outside any region, or in one that began earlier");
    table.add_unless_empty(totals.unread, kUnreadRow);
    return table.take();
}

Cells label_table(const Analysis& analysis, const ScopeTotals& totals, size_t rows) {
    ScopeTable table(analysis, false, "Labels (--label)");
    for (std::span rest(totals.labels); !rest.empty();) {
        const auto values = static_cast<size_t>(std::ranges::count_if(
            rest, [&](const ScopeTotal& each) { return each.path[0] == rest[0].path[0]; }));
        for (const ScopeTotal& label : rest.first(std::min(values, rows))) {
            table.add(label, label.path[0] + "=" + label.path[1]);
        }
        table.add_rest(values, rows, "other value");
        rest = rest.subspan(values);
    }
    return table.take();
}

Json scope_json(const Analysis& analysis, const ScopeTotal& total, Json json) {
    json["total"] = total.of(analysis.selection.metric).total;
    json["samples"] = total.of(analysis.selection.metric).samples;
    for (const std::string& metric : analysis.profile.settings.metrics) {
        if (has_scopes(analysis.profile, metric)) {
            json["metrics"][metric] = total.of(metric).total;
        }
    }
    return json;
}

} // namespace

std::vector<Cells> scope_tables(const Analysis& analysis, size_t rows) {
    std::vector<Cells> tables;
    if (!has_scopes(analysis.profile, analysis.selection.metric)) {
        return tables;
    }
    const ScopeTotals totals = scope_totals(analysis);
    if (!totals.tests.empty()) {
        tables.push_back(test_table(analysis, totals, rows));
    }
    if (!totals.regions.empty()) {
        tables.push_back(region_table(analysis, totals, rows));
    }
    if (!totals.labels.empty()) {
        tables.push_back(label_table(analysis, totals, rows));
    }
    return tables;
}

void add_scope_fields(const Analysis& analysis, Json& json) {
    if (!has_scopes(analysis.profile, analysis.selection.metric)) {
        return;
    }
    const ScopeTotals totals = scope_totals(analysis);
    json["tests"] = array_of(totals.tests, [&](const ScopeTotal& each) {
        return scope_json(analysis, each,
                          {{"name", each.path[0]},
                           {"runs", each.runs},
                           {"seconds", each.duration ? Json(to_seconds(*each.duration)) : Json()}});
    });
    json["regions"] = array_of(totals.regions, [&](const ScopeTotal& each) {
        return scope_json(analysis, each, {{"name", each.path.back()}, {"path", each.path}});
    });
    json["labels"] = array_of(totals.labels, [&](const ScopeTotal& each) {
        return scope_json(analysis, each, {{"name", each.path[0]}, {"value", each.path[1]}});
    });
    json["unread_regions"] = totals.unread.of(analysis.selection.metric).total;
}

} // namespace clrscope::reports
