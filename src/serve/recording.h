#pragma once

#include "profile/branches.h"
#include "profile/comparison.h"
#include "profile/grouping.h"
#include "serve/recent.h"
#include "serve/request.h"

namespace clrscope::serve {

// One selection of a recording, grouped in one way.
struct Grouped {
    Grouped(std::shared_ptr<const profile::Analysis> source, const profile::Groups& groups,
            const profile::Table<profile::FunctionId, profile::FunctionKey>& keys,
            const profile::Grouping& grouping);
    Grouped(const Grouped&) = delete;
    Grouped& operator=(const Grouped&) = delete;

    std::shared_ptr<const profile::Analysis> analysis;
    profile::CallTree tree;
    profile::Table<profile::FunctionId, profile::FunctionTotals> functions;
    profile::Side side;
};

// What `diff` says of two selections, by function.
struct Difference {
    Difference(std::shared_ptr<const profile::Analysis> old_side,
               std::shared_ptr<const profile::Analysis> new_side);

    // Of a function of the old side, which is 0, or of the new one.
    const profile::FunctionChange& of(size_t side, profile::FunctionId function) const {
        return by_name[comparison.tree.name_ids[side][function]];
    }

    std::shared_ptr<const profile::Analysis> before;
    std::shared_ptr<const profile::Analysis> after;
    profile::Comparison comparison;
    std::vector<profile::FunctionChange> by_name;
};

// A profile that is asked again and again. It must outlive what it returns.
class Recording {
public:
    explicit Recording(profile::Profile source);

    const profile::Prepared& prepared() const { return *prepared_; }
    const profile::Profile& profile() const { return prepared_->profile; }
    std::shared_ptr<const profile::Analysis> analysis(const profile::Filter& filter);
    std::shared_ptr<const Grouped> grouped(const profile::Filter& filter,
                                           const profile::Grouping& grouping);
    std::shared_ptr<const Difference> difference(const Grouped& baseline, const Grouped& own);

private:
    std::shared_ptr<profile::Prepared> prepared_;
    profile::Groups groups_;
    profile::Table<profile::FunctionId, profile::FunctionKey> keys_;
    Recent<profile::Analysis> analyses_{4};
    Recent<Grouped> grouped_{4};
    Recent<Difference> differences_{1};
};

// From `metric` and `physical`, and with this prefix from `process`, `thread`, `from`, `to`,
// `endpoint`, `trace` and `speed`.
profile::Filter filter_of(const Request& request, const std::string& prefix = "");
// From `group`, `mine` and `fold`.
profile::Grouping grouping_of(const Request& request);

} // namespace clrscope::serve
