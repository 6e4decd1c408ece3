#include "profile/function_totals.h"

#include "profile/depth_first.h"
#include "symbols/csharp_names.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

namespace clrscope::profile {
namespace {

// A call in IL may name an interface's method or lack type arguments, so methods are compared by
// the last part of their name.
class MemberNames {
public:
    explicit MemberNames(const Profile& profile)
        : profile_(&profile), known_(profile.functions.size()) {}

    uint32_t of(FunctionId function) {
        if (known_[function] == 0) {
            const std::string name = symbols::member_name(profile_->functions[function].name);
            known_[function] = numbers_.try_emplace(name, numbers_.size() + 1).first->second;
        }
        return known_[function];
    }

private:
    const Profile* profile_;
    Table<FunctionId, uint32_t> known_;
    absl::flat_hash_map<std::string, uint32_t> numbers_;
};

void add_inlined_here(const Profile& profile, const CallTree& tree,
                      Table<FunctionId, FunctionTotals>& totals) {
    MemberNames members(profile);
    absl::flat_hash_set<std::pair<FunctionId, FunctionId>> shown;   // inlined frames
    absl::flat_hash_set<std::pair<FunctionId, uint32_t>> accounted; // any callee, by name
    tree.nodes.for_each([&](NodeId, const Node& node) {
        // An inlined frame is also shown under the frames that it is inlined into in turn.
        for (const Node* below = &node; below->parent != NodeId::Root;
             below = &tree.nodes[below->parent]) {
            const FunctionId caller = tree.nodes[below->parent].function;
            // A frame that is inferred from a call has none of the method's own time.
            if (!node.inlined) {
                accounted.emplace(caller, members.of(node.function));
            }
            if (!below->inlined) {
                break;
            }
            if (node.inlined) {
                shown.emplace(caller, node.function);
            }
        }
    });
    for (const bool certain : {true, false}) {
        for (const Inlining& inlining : profile.inlinings) {
            if (inlining.certain != certain || totals[inlining.caller].total == 0) {
                continue;
            }
            const bool new_name =
                accounted.emplace(inlining.caller, members.of(inlining.callee)).second;
            if (certain ? shown.emplace(inlining.caller, inlining.callee).second : new_name) {
                totals[inlining.caller].inlined_here.push_back({inlining.callee, certain});
            }
        }
    }
}

} // namespace

Table<FunctionId, FunctionTotals> function_totals(const Profile& profile, const CallTree& tree) {
    Table<FunctionId, FunctionTotals> totals(profile.functions.size());
    Table<FunctionId, uint32_t> depth(profile.functions.size());
    walk_depth_first(
        tree.nodes,
        [&](NodeId id) {
            const Node& node = tree.nodes[id];
            FunctionTotals& sums = totals[node.function];
            sums.self += node.self;
            if (node.self != 0 && node.parent != NodeId::Root &&
                profile.functions[node.function].is_label()) {
                totals[tree.nodes[node.parent].function].self += node.self;
            }
            if (depth[node.function]++ == 0) {
                sums.total += node.total;
                sums.inlined += node.inlined ? node.total : 0;
            }
        },
        [&](NodeId id) { --depth[tree.nodes[id].function]; });
    add_inlined_here(profile, tree, totals);
    return totals;
}

std::vector<FunctionId> rank_functions(const Profile& profile,
                                       const Table<FunctionId, FunctionTotals>& totals,
                                       uint64_t FunctionTotals::* by) {
    std::vector<FunctionId> ranked;
    totals.for_each([&](FunctionId id, const FunctionTotals& sums) {
        if (sums.total != 0 && !profile.functions[id].is_label() &&
            !profile.functions[id].stands_for_missing_calls()) {
            ranked.push_back(id);
        }
    });
    std::ranges::sort(ranked, [&](FunctionId one, FunctionId other) {
        const FunctionTotals& a = totals[one];
        const FunctionTotals& b = totals[other];
        return std::tie(b.*by, b.total, b.self, profile.functions[one]) <
               std::tie(a.*by, a.total, a.self, profile.functions[other]);
    });
    return ranked;
}

} // namespace clrscope::profile
