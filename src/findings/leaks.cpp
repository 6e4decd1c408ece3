// A leak leaves survivors from every part of the recording. A cache that has filled leaves none
// from the late parts, and a queue none from the early ones. Or it is one block, as of a list of
// numbers, that is replaced by ever larger ones. Only GCs tell that an object is alive, so several
// must have found the growth.

#include "base/short_text.h"
#include "findings/finding.h"
#include "profile/collections.h"
#include "support/text.h"

#include <fmt/format.h>

#include <cmath>

namespace clrscope::findings {
namespace {

using namespace profile;

constexpr size_t kParts = 6;
constexpr Nanos kShortestPeriod = kSecond;
constexpr uint64_t kLeastLeak = 2'000'000;
constexpr uint64_t kLeastSamples = 10;
constexpr uint64_t kLeastGrownBlock = 4'000'000;
// The runtime's own tables grow with the heap and with the code that has run.
constexpr uint64_t kLeastOfTheRuntime = 100'000'000;
constexpr size_t kMostSuspects = 3;
constexpr Nanos kLongestBatch = 60 * kSecond;

struct Growth {
    bool native = false;
    uint64_t live = 0;
    uint64_t samples = 0;
    // By the part of the period in which they were allocated.
    std::array<uint64_t, kParts> live_from{};
    std::array<uint64_t, kParts> unjudged_from{};
    std::array<uint64_t, kParts> largest_at_end{};
    // By the part in which a GC first found them alive.
    std::array<uint64_t, kParts> found_in{};
    uint64_t old = 0; // what has also outlived a GC of the generation that it was promoted to
    Nanos first_live = kNever;
    Nanos last_live = 0;
    size_t oldest = 0; // the generation that a collection must take in to free all of them
    std::array<uint64_t, kOldestGeneration + 1> died_old{};
    std::vector<Nanos> births_of_dead;
};

std::map<Site, Growth> growth_by_site(const Analysis& analysis) {
    const auto [start, end] = analysis.period();
    const Nanos part_length = (end - start) / kParts;
    std::map<Site, Growth> sites;
    analysis.for_each_allocation([&, from = start](const Allocation& block) {
        const Nanos until = analysis.selection.to;
        const bool dead = block.end != kNever && block.end <= until;
        const size_t age = std::min(block.generation, kOldestGeneration);
        if (!block.followed || (dead && age == 0 && !block.is_native())) {
            return;
        }
        Growth& growth = sites[analysis.sites.of(block.stack)];
        const auto part_at = [&](Nanos time) {
            return std::min(elapsed(from, time) / part_length, kParts - 1);
        };
        const size_t part = part_at(block.time);
        growth.native = block.is_native();
        for (size_t later = part; later < kParts; ++later) {
            if (block.is_live_at(from + (later + 1) * part_length)) {
                growth.largest_at_end[later] = std::max(growth.largest_at_end[later], block.size);
            }
        }
        if (dead) {
            growth.died_old[age] += block.bytes;
            growth.births_of_dead.push_back(block.time);
        } else if (block.is_live_at(until)) {
            growth.live += block.bytes;
            growth.live_from[part] += block.bytes;
            growth.found_in[part_at(block.known_alive_from())] += block.bytes;
            growth.old += age == kOldestGeneration ? block.bytes : 0;
            growth.first_live = std::min(growth.first_live, block.time);
            growth.last_live = std::max(growth.last_live, block.time);
            growth.oldest = std::max(growth.oldest, age);
            ++growth.samples;
        } else {
            growth.unjudged_from[part] += block.bytes;
        }
    });
    return sites;
}

bool keeps_growing(const Growth& growth) {
    const uint64_t least = growth.live / kParts / 4;
    size_t proved = 0;
    size_t possible = 0;
    for (size_t part = 0; part < kParts; ++part) {
        proved += growth.live_from[part] >= least ? 1 : 0;
        possible += growth.live_from[part] + growth.unjudged_from[part] >= least ? 1 : 0;
    }
    return growth.live >= kLeastLeak && growth.samples >= kLeastSamples && proved >= kParts / 2 &&
           possible >= kParts - 1;
}

// What has survived one GC may only have been in use at that moment.
bool is_confirmed_by_collections(const Growth& growth) {
    const auto times = std::ranges::count_if(
        growth.found_in, [&](uint64_t bytes) { return bytes >= growth.live / kParts / 4; });
    return growth.native || (times >= 3 && growth.old >= growth.live / 2);
}

// A program that computes from its start to its end, and is soon done, is building its result.
bool is_batch_job(const Analysis& analysis) {
    return analysis.profile.settings.launched && analysis.profile.complete &&
           analysis.totals.end < kLongestBatch &&
           analysis.totals.kernel_cpu > analysis.totals.end / 2;
}

// The sizes that its largest block has had, if that has grown twice and is still growing.
std::vector<uint64_t> steps_of_one_block(const Growth& growth) {
    const auto& sizes = growth.largest_at_end;
    std::vector<uint64_t> steps;
    std::ranges::unique_copy(sizes, std::back_inserter(steps));
    std::erase(steps, 0);
    const bool grows = std::ranges::is_sorted(sizes) && steps.size() >= 3 &&
                       sizes.back() >= kLeastGrownBlock &&
                       sizes.back() >= sizes[kParts / 2 - 1] / 2 * 3;
    return grows ? steps : std::vector<uint64_t>{};
}

// A leak has survivors among its first objects as among the rest. In a queue the first have died.
bool dies_in_order(const Growth& growth) {
    constexpr double kChance = 1e-4;
    const auto dead = static_cast<double>(growth.births_of_dead.size());
    const auto first = std::ranges::count_if(growth.births_of_dead,
                                             [&](Nanos time) { return time < growth.first_live; });
    return std::pow(dead / (dead + static_cast<double>(growth.samples)), first) < kChance;
}

// Garbage in an old generation looks alive until that generation is collected. Returns what the
// reader must know about that, or nothing if it explains the growth.
std::optional<std::string> caveat_for(const Analysis& analysis, const Growth& growth) {
    const auto [start, end] = analysis.period();
    std::optional<Nanos> checked;
    for (const Collection& each : analysis.profile.collections) {
        const ProcessId process = analysis.profile.threads[each.thread].process;
        if (each.generation >= growth.oldest && each.time >= start && each.time <= end &&
            std::ranges::binary_search(analysis.selection.processes, process)) {
            checked = std::max(checked.value_or(0), each.time);
        }
    }
    if (growth.native || (checked && end - *checked <= (end - start) / kParts)) {
        return "";
    }
    const double checked_share =
        to_seconds(checked.value_or(start) - start) / to_seconds(end - start);
    if (dies_in_order(growth) || static_cast<double>(growth.died_old[growth.oldest]) >
                                     checked_share * static_cast<double>(growth.live) / 10) {
        return std::nullopt;
    }
    return fmt::format(" Generation {} was {}, so some may be garbage that waits for that.",
                       growth.oldest,
                       checked ? "last collected at " + format_time(*checked) : "never collected");
}

bool is_runtimes_own(const Profile& profile, const Site& site) {
    const std::string_view module =
        base_name(profile.modules[profile.functions[site.function].module].path);
    return module == "libcoreclr.so" || module.starts_with("libclr");
}

std::string listed(const std::vector<uint64_t>& sizes) {
    std::vector<std::string> texts(sizes.size());
    std::ranges::transform(sizes, texts.begin(), format_bytes);
    return fmt::format("{}", fmt::join(texts, ", "));
}

// The end of a sentence that starts with the site. Nothing if it does not look like a leak.
std::optional<std::string> evidence_of(const Analysis& analysis, const Growth& growth) {
    const auto [start, end] = analysis.period();
    const auto caveat = keeps_growing(growth) && is_confirmed_by_collections(growth)
                            ? caveat_for(analysis, growth)
                            : std::nullopt;
    if (!caveat) {
        const std::vector<uint64_t> steps = steps_of_one_block(growth);
        return steps.empty()
                   ? std::nullopt
                   : std::optional(fmt::format("is replaced by ever larger blocks: {} over {}.",
                                               listed(steps), format_time(end - start)));
    }
    std::vector<uint64_t> sums;
    for (const uint64_t bytes : growth.live_from) {
        if (bytes != 0) {
            sums.push_back(bytes + (sums.empty() ? 0 : sums.back()));
        }
    }
    const double seconds = to_seconds(std::max(elapsed(start, growth.last_live), kMillisecond));
    return fmt::format(
        "keeps growing, by {} a second. What is {} added up to {} over {}.{}",
        format_bytes(static_cast<uint64_t>(static_cast<double>(growth.live) / seconds)),
        growth.native ? "not freed" : "still alive", listed(sums), format_time(end - start),
        *caveat);
}

} // namespace

void find_leaks(const Analysis& analysis, std::vector<Finding>& out) {
    const auto [start, end] = analysis.period();
    if (end - start < kShortestPeriod || is_batch_job(analysis)) {
        return;
    }
    size_t found = 0;
    for (const auto& [site, growth] : ranked(growth_by_site(analysis), &Growth::live)) {
        if (growth.live < kLeastOfTheRuntime && is_runtimes_own(analysis.profile, site)) {
            continue;
        }
        const auto evidence = evidence_of(analysis, growth);
        if (evidence && found++ < kMostSuspects) {
            const std::string leaf = leaf_of(analysis.profile, site);
            out.push_back(
                {growth.native ? "native-leak-suspect" : "leak-suspect",
                 fmt::format(
                     "Leak suspect: {} allocated in {}{} {}",
                     growth.native ? "native memory" : leaf, place_of(analysis.profile, site),
                     growth.native && !leaf.empty() ? ", through " + leaf + "," : "", *evidence),
                 analysis.process_time()});
        }
    }
}

} // namespace clrscope::findings
