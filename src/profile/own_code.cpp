#include "profile/own_code.h"

namespace clrscope::profile {
namespace {

struct Nearest {
    const Frame* own = nullptr;
    const Frame* callee = nullptr;
    bool counts = false;
};

Table<StackId, Nearest> nearest_own_frames(const Analysis& analysis,
                                           bool (*under)(const Function&)) {
    const Profile& profile = analysis.profile;
    Table<FunctionId, std::optional<Category>> categories;
    for (const Function& function : profile.functions) {
        categories.add(own_category(profile, function));
    }
    const UsedStacks used(profile, analysis.selection);
    Table<StackId, Nearest> all(profile.stacks.size());
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        if (!used.has(id)) {
            return;
        }
        Nearest& nearest = all[id] = all[stack.parent];
        for (const Frame& frame : profile.locations[stack.location].frames) {
            if (categories[frame.function] == Category::User) {
                nearest = {&frame};
            } else if (categories[frame.function] == Category::Agent) {
                nearest = {};
            } else if (nearest.callee == nullptr &&
                       !profile.functions[frame.function].stands_for_missing_calls()) {
                nearest.callee = &frame;
            }
            nearest.counts =
                nearest.counts || under == nullptr || under(profile.functions[frame.function]);
        }
    });
    return all;
}

} // namespace

std::vector<OwnFunction> rank_own_code(const Analysis& analysis, bool (*under)(const Function&)) {
    struct Sums {
        uint64_t weight = 0;
        std::map<FunctionId, uint64_t> callees;
    };
    const auto nearest = nearest_own_frames(analysis, under);
    std::map<Site, Sums> lines;
    analysis.selection.by_stack.for_each([&](StackId id, const Weight& weight) {
        if (const auto [own, callee, counts] = nearest[id];
            own != nullptr && counts && weight.total != 0) {
            Sums& sums = lines[{own->function, own->file, own->line, own->function}];
            sums.weight += weight.total;
            if (callee != nullptr) {
                sums.callees[callee->function] += weight.total;
            }
        }
    });
    std::map<FunctionId, OwnFunction> functions;
    for (const auto& [site, sums] : ranked(lines, &Sums::weight)) {
        OwnFunction& function = functions[site.function];
        function.function = site.function;
        function.weight += sums.weight;
        const auto callees = ranked(sums.callees, std::identity());
        const bool has_most = !callees.empty() && callees[0].second > sums.weight / 2;
        function.lines.push_back(
            {site, sums.weight, has_most ? std::optional(callees[0].first) : std::nullopt});
    }
    std::vector<OwnFunction> all;
    for (auto& [id, function] : ranked(functions, &OwnFunction::weight)) {
        all.push_back(std::move(function));
    }
    return all;
}

std::map<symbols::Tier, uint64_t> time_by_tier(const Analysis& analysis) {
    const Profile& profile = analysis.profile;
    std::map<symbols::Tier, uint64_t> times;
    analysis.selection.by_stack.for_each([&](StackId id, const Weight& weight) {
        const auto tier = weight.total != weight.blocked
                              ? profile.locations[profile.stacks[id].location].tier
                              : symbols::Tier::Unknown;
        if (tier != symbols::Tier::Unknown && !analysis.prepared->only_mine) {
            times[tier] += weight.total - weight.blocked;
        }
    });
    return times;
}

std::map<std::string, uint64_t> time_by_purpose(const Analysis& analysis) {
    const Profile& profile = analysis.profile;
    std::map<std::string, uint64_t> times;
    // A stack's innermost purpose, until managed code runs again.
    Table<StackId, const Function*> purposes(profile.stacks.size());
    const UsedStacks used(profile, analysis.selection);
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        if (!used.has(id)) {
            return;
        }
        const Function& own =
            profile.functions[profile.locations[stack.location].frames[0].function];
        const auto category = own_category(profile, own);
        const Function* purpose = purposes[id] = category == Category::Runtime ? &own
                                                 : category == Category::Native
                                                     ? purposes[stack.parent]
                                                     : nullptr;
        if (const Weight& weight = analysis.selection.by_stack[id];
            purpose != nullptr && weight.total != weight.blocked) {
            times[purpose->name.substr(kRuntimePrefix.size())] += weight.total - weight.blocked;
        }
    });
    return times;
}

} // namespace clrscope::profile
