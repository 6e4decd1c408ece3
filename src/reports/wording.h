#pragma once

// The sentences and columns that the text reports, the summary and the flame graph share.

#include "profile/analysis.h"
#include "reports/text_table.h"

namespace clrscope::reports {

constexpr size_t kLongestName = 160;

struct PartName {
    std::string_view key;
    std::string_view label;
};
// In the order of ResidentPart.
constexpr std::array<PartName, profile::kResidentParts> kResidentPartNames{{
    {"managed_used", "used by objects, after the last GC"},
    {"managed_free", "free, or allocated since"},
    {"managed_undivided", "managed heap"},
    {"code", "JIT code and loader heaps"},
    {"stacks", "thread stacks"},
    {"malloc_used", "malloc, in use (at most)"},
    {"malloc_free", "malloc, freed but kept"},
    {"files", "mapped files"},
    {"agent", "clrscope's agent"},
    {"other", "the rest: mmap, the GC's tables, other allocators"},
}};

struct TierName {
    symbols::Tier tier = symbols::Tier::Unknown;
    std::string_view key;
    std::string_view label;
};
constexpr auto kTierNames = std::to_array<TierName>({
    {symbols::Tier::Optimised, "optimised", "optimised"},
    {symbols::Tier::ReadyToRun, "ready_to_run", "ReadyToRun"},
    {symbols::Tier::Instrumented, "instrumented", "instrumented"},
    {symbols::Tier::Unoptimised, "unoptimised", "unoptimised"},
});
// Empty for one that is not known.
inline TierName tier_name(symbols::Tier tier) {
    const auto* found = std::ranges::find(kTierNames, tier, &TierName::tier);
    return found != kTierNames.end() ? *found : TierName{};
}

std::string title(const profile::Analysis& analysis);
// How it was sampled, and what was not.
std::vector<std::string> measurement_lines(const profile::Analysis& analysis);
// Empty if none were left out.
std::string tools_left_out(const profile::Profile& profile, const profile::Selection& selection);

struct Share {
    std::string_view key;
    std::string_view label;
    uint64_t weight;
};
std::vector<Share> time_split(const profile::Analysis& analysis);

// A name for a terminal. One that is too long loses type arguments, and then its start.
std::string name_text(std::string_view name);
// A function's name for a terminal, with its module where the name does not tell.
std::string function_label(const profile::Analysis& analysis, profile::FunctionId id);
// A share and an amount, in fixed width.
std::string weight_columns(const profile::Analysis& analysis, uint64_t weight);
// Bytes that are too few for a row of their own: what a sample or two stand for, in a large total.
bool is_noise(const profile::Analysis& analysis, uint64_t weight);
// An amount for each of many, so that a count can be a fraction.
std::string mean_text(profile::Unit unit, double mean);
void write_paragraph(formats::Output& out, std::string_view first_prefix, std::string_view text);

} // namespace clrscope::reports
