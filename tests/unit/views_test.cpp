// The sums that only the page asks for.

#include "fixtures.h"

#include "profile/activity.h"
#include "profile/branches.h"
#include "profile/flows.h"
#include "profile/grouping.h"
#include "profile/merging.h"

namespace clrscope::test {
namespace {

using namespace profile;
using Names = std::vector<std::string>;
using Weights = std::map<Names, uint64_t>;

Weights stacks_of(const Profile& profile, const CallTree& tree) {
    Weights stacks;
    for (const Node& last : tree.nodes) {
        Names names;
        for (const Node* node = &last; node != &*tree.nodes.begin();
             node = &tree.nodes[node->parent]) {
            names.insert(names.begin(), profile.functions[node->function].name);
        }
        if (last.self != 0) {
            stacks[names] += last.self;
        }
    }
    return stacks;
}

Weights beginnings_of(const Weights& stacks, bool reversed) {
    Weights beginnings;
    for (const auto& [own, weight] : stacks) {
        for (Names names = reversed ? Names(own.rbegin(), own.rend()) : own; !names.empty();
             names.pop_back()) {
            beginnings[names] += weight;
        }
    }
    return beginnings;
}

void unfold(const Branches& branches, const Branch& branch, const Names& above,
            std::array<Weights, 2>& found) {
    for (const Branch& child : branches.split(branch)) {
        Names names = above;
        names.push_back(child.function->name);
        for (size_t side = 0; side < found.size(); ++side) {
            if (child.total[side] != 0) {
                found[side][names] += child.total[side];
            }
        }
        unfold(branches, child, names, found);
    }
}

TEST(Branches, HaveEveryBeginningOrEndOfBothProfilesStacks) {
    for_all([] {
        const Analysis now(pick_profile(), {});
        const Analysis before(pick_profile(), {});
        const auto keys = function_keys(now.profile);
        const auto keys_before = function_keys(before.profile);
        const Side side(now.profile, keys, now.tree);
        const Side baseline(before.profile, keys_before, before.tree);
        const bool from_leaves = pick_flag();
        const Branches branches(side, &baseline, from_leaves);
        std::array<Weights, 2> found;
        unfold(branches, branches.root(), {}, found);
        EXPECT_EQ(found[0], beginnings_of(stacks_of(now.profile, now.tree), from_leaves));
        EXPECT_EQ(found[1], beginnings_of(stacks_of(before.profile, before.tree), from_leaves));
    });
}

TEST(Branches, AStackWithSeveralMatchesCountsOnce) {
    for_all([] {
        const Analysis analysis(pick_profile(), {});
        Table<FunctionId, uint8_t> found(analysis.profile.functions.size());
        const FunctionId wanted = pick_id(found);
        found[wanted] = 1;
        EXPECT_EQ(weight_through(analysis.tree, found), analysis.functions[wanted].total);
    });
}

TEST(Grouping, KeepsTheTotalAndGivesEveryStackAFrame) {
    for_all([] {
        Profile made = pick_profile();
        const Groups groups = add_groups(made);
        const Analysis analysis(made, {});
        const Grouping grouping{pick<Grouping::Level>(0, 2), pick_flag(),
                                Names(pick(0, 1), "f[12]")};
        const CallTree tree = regroup(analysis.profile, groups, analysis.tree, grouping);
        EXPECT_EQ(tree.nodes[NodeId::Root].total, analysis.total());
        EXPECT_EQ(tree.nodes[NodeId::Root].self, 0U);
        if (grouping.changes_nothing()) {
            EXPECT_EQ(stacks_of(made, tree), stacks_of(made, analysis.tree));
        }
    });
}

TEST(Grouping, OfOneStack) {
    Profile made;
    made.settings.metrics = {"wall"};
    made.threads.add({made.processes.add({}), 1, "main"});
    const ModuleId mine = made.modules.add({ModuleKind::Managed, "/app/Shop.dll", "", ""});
    const ModuleId linq = made.modules.add({ModuleKind::Managed, "/net/System.Linq.dll", "", ""});
    const ModuleId libc = made.modules.add({ModuleKind::Native, "/lib/libc.so.6", "", ""});
    StackId stack = StackId::Empty;
    for (const Function& function :
         std::vector<Function>{{std::string(kTruncatedMarker)},
                               {"start", FunctionKind::Native, libc},
                               {"Shop.Cart.Line.Add", FunctionKind::Managed, mine, 4},
                               {"Shop.Tax.Cart.Sum", FunctionKind::Managed, mine, 8},
                               {"System.Linq.Enumerable.Sum", FunctionKind::Managed, linq, 11},
                               {"System.Linq.Enumerable.Next", FunctionKind::Managed, linq, 11},
                               {"memcpy", FunctionKind::Native, libc}}) {
        stack = made.stacks.add({stack, made.locations.add({{{made.functions.add(function)}}})});
    }
    made.samples["wall"] = {{{1, 5, stack}}};
    const Groups groups = add_groups(made);
    const Analysis analysis(made, {});
    const auto shown = [&](const Grouping& grouping) {
        return stacks_of(made, regroup(made, groups, analysis.tree, grouping)).begin()->first;
    };
    using Level = Grouping::Level;
    EXPECT_EQ(shown({Level::Module, false, {}}),
              (Names{"[truncated]", "libc.so.6", "Shop.dll", "System.Linq.dll", "libc.so.6"}));
    EXPECT_EQ(shown({Level::Namespace, true, {}}),
              (Names{"[truncated]", "Shop", "Shop.Tax", "System.Linq"}));
    EXPECT_EQ(shown({Level::Function, false, {"System", "libc*", "*.Add"}}),
              (Names{"[truncated]", "Shop.Tax.Cart.Sum"}));
    EXPECT_EQ(shown({Level::Function, false, {"*"}}), Names{"[truncated]"});
}

TEST(Activity, EachStepHasWhatARangeOfItHas) {
    for_all([] {
        Profile made = pick_profile();
        made.samples["stalls"] = made.samples["wall"];
        made.settings.metrics.emplace_back("stalls");
        const std::string metric = pick_flag() ? "cpu" : "stalls";
        const std::string thread = pick_flag() ? "" : "worker";
        const Nanos start = pick(0, kLatestPickedTime);
        const Span span{start, start + pick(1, kLatestPickedTime)};
        const Steps steps = Steps::over(span, pick(1, 6));
        EXPECT_GE(steps.length * steps.count, span.length());
        const Activity activity =
            activity_of(made, metric, select_threads(made, {metric, "", thread}).threads, steps);
        for (size_t step = 0; step < steps.count; ++step) {
            const Nanos from = start + step * steps.length;
            const Selection range = select(made, {metric, "", thread, from, from + steps.length});
            EXPECT_EQ(activity.total[step], range.weight.total);
            for (const auto& [id, series] : activity.by_thread) {
                EXPECT_EQ(series[step], range.by_thread[id].total);
            }
        }
    });
}

TEST(Flows, EachColumnHasTheStacksThatReachIt) {
    for_all([] {
        const Analysis analysis(pick_profile(), {});
        const size_t most = pick(1, 3);
        const Flows flows = flows_of(analysis.tree, 3, most, [](FunctionId) { return true; });
        std::array<uint64_t, 3> expected{};
        for (const auto& [names, weight] : stacks_of(analysis.profile, analysis.tree)) {
            for (size_t column = 0; column < std::min(names.size(), expected.size()); ++column) {
                expected[column] += weight;
            }
        }
        std::array<uint64_t, 3> found{};
        std::vector<uint64_t> onward(flows.places.size());
        for (const auto& [ends, weight] : flows.links) {
            EXPECT_EQ(flows.places[ends.first].column, flows.places[ends.second].column + 1);
            onward[ends.first] += weight;
        }
        for (size_t index = 0; index < onward.size(); ++index) {
            const Flows::Place& place = flows.places[index];
            found.at(place.column) += place.weight;
            EXPECT_EQ(onward[index], place.column == 0 ? 0 : place.weight);
        }
        EXPECT_EQ(found, expected);
        EXPECT_LE(flows.places.size(), 3 * (most + 1));
    });
}

TEST(EqualStacks, AreMergedWithoutAChangeToAnySum) {
    for_all([] {
        const Analysis apart(pick_profile(), {});
        Profile made = apart.profile;
        merge_equal_stacks(made);
        for (const Stack& stack : made.stacks) {
            EXPECT_LE(std::count(made.stacks.begin() + 1, made.stacks.end(), stack), 1);
        }
        EXPECT_EQ(stacks_of(made, Analysis(made, {}).tree), stacks_of(apart.profile, apart.tree));
    });
}

} // namespace
} // namespace clrscope::test
