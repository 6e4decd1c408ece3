#pragma once

#include "profile/comparison.h"
#include "profile/grouping.h"
#include "serve/recent.h"
#include "serve/request.h"

#include <nlohmann/json.hpp>

namespace clrscope::serve {

// One selection of a recording, grouped in one way.
struct Grouped {
    // Without a tree it has that of the analysis.
    Grouped(std::shared_ptr<const profile::Analysis> source, const profile::Groups& groups,
            std::optional<profile::CallTree> changed_tree);
    Grouped(const Grouped&) = delete;
    Grouped& operator=(const Grouped&) = delete;

    uint64_t total() const { return tree.nodes[profile::NodeId::Root].total; }

    std::shared_ptr<const profile::Analysis> analysis;
    std::optional<profile::CallTree> own_tree;
    const profile::CallTree& tree;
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

// One side of a comparison by request.
struct ByRequest {
    const profile::EndpointScales* scales = nullptr; // null if there is none
    bool is_old = false;
};

// A profile that is asked again and again. It must outlive what it returns.
class Recording {
public:
    // Every selection is made within `outer`.
    Recording(profile::Profile source, profile::Filter outer);

    const profile::Profile& profile() const { return prepared_->profile; }
    const profile::Groups& groups() const { return groups_; }
    // From `metric` and `physical`, and with this prefix from `process`, `thread`, `from`, `to`,
    // `endpoint`, `trace`, `request` and `speed`.
    profile::Filter filter_of(const Request& request, const std::string& prefix = "") const;

    std::shared_ptr<const profile::Analysis> analysis(const profile::Filter& filter);
    std::shared_ptr<const Grouped> grouped(const profile::Filter& filter,
                                           const profile::Grouping& grouping,
                                           ByRequest by_request = {});
    std::shared_ptr<const Difference> difference(std::shared_ptr<const profile::Analysis> before,
                                                 std::shared_ptr<const profile::Analysis> after);
    // For what `make` works out from a selection alone.
    std::shared_ptr<const Json> remembered(const std::string& name, const profile::Filter& filter,
                                           Json (*make)(const profile::Analysis&));

private:
    profile::Filter outer_;
    std::shared_ptr<profile::Prepared> prepared_;
    profile::Groups groups_;
    Recent<profile::Analysis> analyses_{4};
    Recent<Grouped> grouped_{4};
    Recent<Difference> differences_{1};
    Recent<Json> answers_{8};
};

// From `group`, `mine`, `fold` and `transforms`. The last is like "focus-KEY.merge-KEY".
profile::Grouping grouping_of(const Request& request);

// In the order of Transform::Kind.
constexpr std::array<std::string_view, 4> kTransformNames{"focus", "merge", "drop", "recursion"};

} // namespace clrscope::serve
