#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// After the name of the body of an async method or an iterator, which is hooked apart from it.
constexpr std::string_view kStepSuffix = ".MoveNext";

// The selected calls of one hooked method, with its overloads and instantiations.
struct MethodCalls {
    FunctionId function{};
    uint64_t calls = 0;
    uint64_t untimed = 0;
    bool is_stopped = false; // its hook was taken out early, so all its figures are too low
    Nanos total = 0;
    Nanos self = 0; // without the hooked methods that it calls
    Nanos longest = 0;
    std::map<uint32_t, uint64_t> buckets;

    // The middle of the bucket that this part of the timed calls does not exceed.
    std::optional<Nanos> percentile(unsigned percent) const;
};

// By total time.
std::vector<MethodCalls> method_calls(const Analysis& analysis);

// The sum over the selected processes, with the highest cost.
Hooking hooking_of(const Analysis& analysis);

} // namespace clrscope::profile
