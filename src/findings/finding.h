#pragma once

#include "profile/analysis.h"

namespace clrscope::findings {

struct Finding {
    std::string kind;
    std::string message;
    // Only for the order: roughly the time that threads lose to it.
    Nanos cost = 0;
    bool is_about_measurement = false;
    // In a heap: one of the objects that it is about, or zero.
    Address object = 0;
    // The line that it is about, if it is about one.
    std::string function = {};
    std::string file = {};
    uint32_t line = 0;
    std::vector<Finding> consequences = {};
};

Finding at_site(const profile::Profile& profile, const profile::Site& site, Finding finding);

// The cost of what ends the program or stops it for good.
constexpr Nanos kFatal = UINT64_MAX;

constexpr std::string_view kBiasedAllocations =
    "These allocations are the runtime's ticks, which come at fixed distances and not at random. "
    "The "
    "total is right, but where allocations repeat in a pattern the share of a stack or type can be "
    "wrong by 100%. `clrscope run --alloc-exact` is exact.";

// What the reader must know beside the figures: first what is wrong with the program, most costly
// first, and then what is wrong with the measurement.
std::vector<Finding> find_all(const profile::Analysis& analysis);

// The cost of the rules about how memory is used: the pauses that the program did not ask for.
Nanos cost_of_collections(const profile::Analysis& analysis);

// The rules, each in a file of its own.
void find_deadlocks_and_contention(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_starvation(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_stalls(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_exception_storms(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_leaks(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_resident_memory(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_induced_collections(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_large_object_churn(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_mid_life_promotion(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_pinning(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_boxing(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_long_pauses(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_throttling(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_runtime_overhead(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_measurement_gaps(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_memory_gaps(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_waiting_gaps(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_io_gaps(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_context_gaps(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_scope_gaps(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_missing_symbols(const profile::Analysis& analysis, std::vector<Finding>& out);

} // namespace clrscope::findings
