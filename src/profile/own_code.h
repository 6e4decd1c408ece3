#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// A function of the user's projects, with all weight of which it is the nearest such frame.
struct OwnFunction {
    struct Line {
        Site site;
        uint64_t weight = 0;
        // What the line has called for most of that, outside the user's code.
        std::optional<FunctionId> callee = {};
    };

    FunctionId function{};
    uint64_t weight = 0;
    std::vector<Line> lines; // heaviest first
};

// Heaviest first. With `under`, only the weight below functions that it accepts counts.
std::vector<OwnFunction> rank_own_code(const Analysis& analysis,
                                       bool (*under)(const Function&) = nullptr);

// The running time of managed methods themselves, by how they were compiled.
std::map<symbols::Tier, uint64_t> time_by_tier(const Analysis& analysis);

// The parts of the category Runtime.
std::map<std::string, uint64_t> time_by_purpose(const Analysis& analysis);

} // namespace clrscope::profile
