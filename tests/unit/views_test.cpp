// The sums that only the page asks for.

#include "fixtures.h"

#include "profile/activity.h"
#include "profile/branches.h"
#include "profile/flows.h"
#include "profile/grouping.h"
#include "profile/merging.h"
#include "profile/stalls.h"
#include "serve/table.h"

namespace clrscope::test {
namespace {

using namespace profile;
using serve::Json;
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
    EXPECT_EQ(shown({Level::Namespace, true, {}}), (Names{"[truncated]", "Shop", "Shop.Tax"}));
    EXPECT_EQ(shown({Level::Function, false, {"System", "libc*", "*.Add"}}),
              (Names{"[truncated]", "Shop.Tax.Cart.Sum"}));
    EXPECT_EQ(shown({Level::Function, false, {"*"}}), Names{"[truncated]"});
}

// What the transform means for one stack. Nothing is left of one that it leaves out.
Names transformed(Names stack, Transform::Kind kind, const std::string& name) {
    const auto first = std::ranges::find(stack, name);
    if (first == stack.end()) {
        return kind == Transform::Focus ? Names() : stack;
    }
    const std::string last = stack.back();
    switch (kind) {
    case Transform::Focus:
        return {first, stack.end()};
    case Transform::Drop:
        return {};
    case Transform::Merge:
        std::erase(stack, name);
        return stack.empty() ? Names{last} : stack;
    case Transform::Recursion:
        stack.erase(first, std::find(stack.rbegin(), stack.rend(), name).base() - 1);
    }
    return stack;
}

TEST(Transforms, DoToEachStackWhatTheirNameSays) {
    for_all([] {
        Profile made = pick_profile();
        const FunctionId function = pick_id(made.functions);
        const Groups groups = add_groups(made);
        const Analysis analysis(made, {});
        const Transform transform{pick<Transform::Kind>(0, 3), groups.keys[function]};
        Weights expected;
        for (const auto& [stack, weight] : stacks_of(made, analysis.tree)) {
            expected[transformed(stack, transform.kind, made.functions[function].name)] += weight;
        }
        expected.erase(Names());
        const Grouping grouping{Grouping::Level::Function, false, {}, {transform}};
        const CallTree tree =
            build_call_tree(made, narrowed(made, groups, analysis.selection, grouping));
        EXPECT_EQ(stacks_of(made, regroup(made, groups, tree, grouping)), expected);
    });
}

TEST(Stalls, OfTwoRangesAddUpToThoseOfBoth) {
    for_all([] {
        BusyPeriods periods;
        periods.threads.push_back({ThreadId{}, StackId::Empty, {0, 2 * kLatestPickedTime}, {}});
        for (Nanos start = pick(0, 300); start < kLatestPickedTime; start += pick(301, 400)) {
            const Span span{start, start + pick(1, 300)};
            periods.threads[0].busy.push_back(span);
            periods.stalls.push_back(
                {ThreadId{}, span, false, {{span, span.length(), Cause::Lock}}});
        }
        const Nanos middle = pick(1, kLatestPickedTime);
        std::map<uint32_t, Nanos> lengths;
        for (const Span range : {Span{0, middle}, Span{middle, 2 * kLatestPickedTime}}) {
            for (const Stall& stall : stalls_within(periods, range).all) {
                const Span whole = periods.stalls.at(stall.number - 1).span;
                EXPECT_TRUE(stall.span.start >= range.start && stall.span.end <= range.end);
                EXPECT_EQ(stall.is_cut, stall.span.length() != whole.length());
                lengths[stall.number] += stall.by_cause[index_of(Cause::Lock)];
            }
        }
        for (uint32_t number = 1; number <= periods.stalls.size(); ++number) {
            EXPECT_EQ(lengths[number], periods.stalls[number - 1].span.length());
        }
    });
}

TEST(Tables, ThePagesOfAnyOrderAndSearchAreThoseOfTheWholeList) {
    for_all([] {
        std::vector<Json> rows(pick(0, 30));
        for (size_t index = 0; index < rows.size(); ++index) {
            rows[index] = {{"id", index},
                           {"in", {{"size", pick(0, 5)}}},
                           {"name", pick_flag() ? "Cart" : "bill"}};
        }
        const bool by_size = pick_flag();
        const bool descends = pick_flag();
        const std::string search = pick_flag() ? "" : "cAR";
        const size_t size = pick(1, 12);
        Json paged = Json::array();
        std::vector<Json> expected = rows;
        std::erase_if(expected,
                      [&](const Json& row) { return !search.empty() && row["name"] != "Cart"; });
        const auto key = [&](const Json& row) {
            return (descends ? -1 : 1) *
                   (by_size ? row["in"]["size"].get<int>() : int{row["name"] == "Cart"});
        };
        std::ranges::stable_sort(expected, {}, key);
        for (size_t first = 0; first < expected.size(); first += size) {
            const serve::Request request(serve::Request::Values{
                {"all_sort", std::string(descends ? "-" : "") + (by_size ? "in.size" : "name")},
                {"all_search", search},
                {"all_first", std::to_string(first)}});
            const Json page = serve::table_json(request, {"all", "", size}, Json(rows));
            EXPECT_EQ(page["count"], rows.size());
            EXPECT_EQ(page["matched"], expected.size());
            paged.insert(paged.end(), page["rows"].begin(), page["rows"].end());
        }
        EXPECT_EQ(paged, Json(expected));
    });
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
            activity_of(made, metric, select(made, {metric, "", thread}), steps);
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
