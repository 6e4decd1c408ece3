#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// The weights of the JIT's metric, heaviest first. A sample is one compilation.
struct Compilations {
    struct Method {
        FunctionId function;
        FunctionId tier;

        auto operator<=>(const Method&) const = default;
    };

    explicit Compilations(const Analysis& analysis) {
        const Profile& profile = analysis.profile;
        const auto function_of = [&](StackId stack) {
            return profile.locations[profile.stacks[stack].location].frames[0].function;
        };
        std::map<FunctionId, Weight> by_tier;
        std::map<Method, Weight> by_method;
        analysis.selection.by_stack.for_each([&](StackId stack, const Weight& weight) {
            if (weight.samples != 0 && profile.stacks[stack].parent != StackId::Empty) {
                const FunctionId tier = function_of(profile.stacks[stack].parent);
                by_tier[tier] += weight;
                by_method[{function_of(stack), tier}] += weight;
            }
        });
        tiers = ranked(by_tier, &Weight::total);
        methods = ranked(by_method, &Weight::total);
    }

    static std::string tier_name(const Analysis& analysis, FunctionId tier) {
        const std::string& name = analysis.name_of(tier);
        return name.substr(name.starts_with(kJitPrefix) ? kJitPrefix.size() : 0);
    }

    std::vector<std::pair<FunctionId, Weight>> tiers;
    std::vector<std::pair<Method, Weight>> methods;
};

} // namespace clrscope::profile
