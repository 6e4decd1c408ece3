#pragma once

// Sums by test, by region and by label.

#include "profile/analysis.h"

namespace clrscope::profile {

struct ScopeNames {
    explicit ScopeNames(const Profile& profile);

    std::set<std::string> tests;
    std::set<std::string> regions;
    std::map<std::string, std::set<std::string>> labels; // with their values
};

// Fails if the filter names what is not there.
void choose_scopes(const Profile& profile, const Filter& filter, Selection& selection);
// Whether the stacks of this metric have them.
bool has_scopes(const Profile& profile, std::string_view metric);

struct ScopeTotal {
    // Of a test its name, of a region those from the outermost one on, and of a label its name and
    // its value.
    std::vector<std::string> path;
    std::map<std::string, Weight> by_metric = {}; // each that has scopes
    uint64_t runs = 0;                            // of a test: those that began in the selection
    std::optional<Nanos> duration = {};           // of all those, unless one is not known

    Weight of(const std::string& metric) const {
        const auto found = by_metric.find(metric);
        return found != by_metric.end() ? found->second : Weight{};
    }
};

struct ScopeTotals {
    // The heaviest first. For a time, a test's duration counts too.
    std::vector<ScopeTotal> tests;
    // Each includes those inside it, which follow it.
    std::vector<ScopeTotal> regions;
    // By name, and then the heaviest first.
    std::vector<ScopeTotal> labels;
    ScopeTotal outside_tests;
    ScopeTotal outside_regions;
    ScopeTotal unread; // in none of the others
};

ScopeTotals scope_totals(const Analysis& analysis);

} // namespace clrscope::profile
