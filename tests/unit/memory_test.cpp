// The model of memory: estimates, the stored timeline, and the rule for leaks.

#include "fixtures.h"

#include "capture/allocation_recorder.h"
#include "findings/finding.h"
#include "formats/recording_reader.h"
#include "formats/recording_records.h"
#include "formats/recording_writer.h"
#include "profile/collections.h"
#include "profile/memory_use.h"
#include "reports/json_report.h"
#include "reports/text_report.h"

#include <nlohmann/json.hpp>
#include <random>

namespace clrscope::test {
namespace {

using namespace profile;

Profile pick_memory_profile() {
    Profile made = pick_profile();
    made.settings.metrics = {"alloc", "live", "nativemem", "gc"};
    made.processes[ProcessId{}].totals.end = 3 * kLatestPickedTime;
    made.processes[ProcessId{}].tracking = {pick<AllocationMethod>(0, 3),
                                            pick_bits(),
                                            pick_bits(),
                                            pick_bits(),
                                            pick_bits(),
                                            pick_bits(),
                                            pick_bits(),
                                            {{pick_text(), pick_text(), pick_text()}},
                                            pick_bits()};
    for (size_t count = pick(1, 20); count > 0; --count) {
        Allocation row{pick(0, kLatestPickedTime), pick_id(made.threads), pick_id(made.stacks, 1),
                       pick<uint32_t>(1, 3),       pick<Heap>(0, 4),      pick_flag()};
        row.counted = !row.is_native();
        row.followed = pick_flag();
        row.size = pick(3, 1000);
        row.bytes = row.size + pick(0, 1000);
        if (row.followed && pick_flag()) {
            Fate{row.time + pick(0, 500), {}, false, pick<uint8_t>(0, 4)}.apply_to(row);
        }
        if (row.followed && pick_flag()) {
            Fate{row.time + pick(501, 1000), {}, true, pick<uint8_t>(0, 4)}.apply_to(row);
        }
        made.allocations.push_back(row);
    }
    Collection collection;
    collection.time = pick(0, kLatestPickedTime);
    collection.stack = pick_id(made.stacks, 1);
    collection.reason = pick<uint32_t>(0, 30);
    collection.pauses = {pick(0, 100), pick(0, 100)};
    collection.sizes = {{pick_bits(), pick_bits(), pick_bits(), pick_bits(), pick_bits()}};
    collection.changed_regions = {{pick_bits(), pick_bits(), pick_bits(), pick<uint8_t>(0, 5)}};
    made.collections.push_back(collection);
    made.residents.push_back({pick(0, kLatestPickedTime),
                              {},
                              {pick_bits(), pick_bits()},
                              pick_bits(),
                              pick_bits(),
                              pick_bits()});
    made.events.push_back({pick_bits(), pick_id(made.threads), made.texts.add(pick_text()),
                           made.texts.add(pick_text())});
    return made;
}

TEST(Estimate, IsUnbiasedAndKnowsItsError) {
    constexpr uint64_t kInterval = 102'400;
    std::mt19937_64 random(1);
    for (const wire::Weighing weighing : {wire::Weighing::Poisson, wire::Weighing::Threshold}) {
        for (const uint64_t size : {24U, 5000U, 90'000U, 150'000U}) {
            const double ratio = static_cast<double>(size) / kInterval;
            const double chance =
                weighing == wire::Weighing::Poisson ? 1 - std::exp(-ratio) : std::min(ratio, 1.0);
            const uint64_t objects = 200'000'000 / size;
            const auto truth = static_cast<double>(objects * size);
            Allocation sample;
            sample.size = size;
            sample.bytes = estimated_bytes(weighing, size, kInterval);
            const Weight each = weight_of(sample);
            double sum = 0;
            int inside = 0;
            for (int trial = 0; trial < 1000; ++trial) {
                const auto picked = static_cast<double>(
                    std::binomial_distribution<uint64_t>(objects, chance)(random));
                const double estimate = picked * static_cast<double>(each.total);
                sum += estimate;
                inside +=
                    std::abs(estimate - truth) <= 1.96 * std::sqrt(picked * each.variance) ? 1 : 0;
            }
            EXPECT_NEAR(sum / 1000 / truth, 1, 0.003) << size;
            EXPECT_NEAR(inside, chance == 1 ? 1000 : 950, 25) << size;
        }
    }
}

TEST(Timeline, IsReadBackAsWritten) {
    for_all([] {
        const Profile made = pick_memory_profile();
        const MemoryFile file;
        formats::write_recording(file.fd(), "test", made);
        EXPECT_TRUE(formats::read_recording(file.path()) == made);
        const formats::ReadOptions range{pick(0, 500), pick(500, kLatestPickedTime)};
        auto within = made.allocations;
        std::erase_if(within, [&](const Allocation& row) {
            return row.time < range.from || row.time > range.to;
        });
        EXPECT_TRUE(formats::read_recording(file.path(), range).allocations == within);
    });
}

// Spelled out, so that a change to the released format cannot hide in a round trip.
Data literal_timeline() {
    return {1,  20, 9,  1, 1, 2, 1, 0, 1,  1,  48, 100, // an allocation at 10
            2,  10, 3,  1, 0, 2,                        // survives at 15
            99, 0,  1,  7,                              // of a later release
            2,  10, 3,  1, 1, 2,                        // dies at 20
            3,  3,  24, 0, 1, 7, 2, 1, 1,  1,  9,  1,   4, 1,
            1,  2,  3,  4, 5, 1, 6, 2, 1,  64, 8,  16,  3, // a collection at 18
            4,  0,  7,  0, 2, 5, 6, 1, 90, 80,             // an account
            5,  2,  3,  1, 0, 0};                          // an event at 19
}

Profile with_tables() {
    Profile made;
    made.threads.add({made.processes.add({}), 1, "a"});
    made.threads.add({ProcessId{}, 2, "b"});
    made.stacks.add({StackId::Empty, made.locations.add({{Frame{made.functions.add({"f"})}}, 0})});
    made.texts.add("Provider/Event");
    made.settings.metrics = {"live", "gc", "nativemem"};
    return made;
}

TEST(Timeline, HasTheReleasedLayout) {
    Profile read = with_tables();
    ASSERT_TRUE(formats::recording::TimelineReader().read(literal_timeline(), read));
    constexpr auto kStack = StackId{1};
    EXPECT_TRUE(read.allocations.at(0) == (Allocation{10, ThreadId{1}, kStack, 2, Heap::Large,
                                                      false, true, true, 48, 100, 15, 20, 2}));
    EXPECT_TRUE(read.collections.at(0) == (Collection{18,
                                                      ThreadId{},
                                                      kStack,
                                                      7,
                                                      2,
                                                      1,
                                                      CollectionKind::Background,
                                                      true,
                                                      9,
                                                      {4},
                                                      {{1, 2, 3, 4, 5}},
                                                      true,
                                                      6,
                                                      2,
                                                      {{64, 8, 16, 3}}}));
    EXPECT_TRUE(read.residents.at(0) == (Resident{18, ProcessId{}, {5, 6}, 1, 90, 80}));
    EXPECT_TRUE(read.events.at(0) == (Event{19, ThreadId{1}, TextId{}, TextId{}}));
}

// Returns the JSON.
std::string report_in_every_way(const Analysis& analysis) {
    const MemoryFile text;
    const MemoryFile json;
    formats::Output text_out(text.fd());
    formats::Output json_out(json.fd());
    reports::write_report(analysis, {5, true, ""}, text_out);
    const auto& collections = analysis.profile.collections;
    reports::write_json(reports::report_json(analysis, std::nullopt,
                                             collections.empty() ? nullptr : collections.data()),
                        json_out);
    json_out.flush();
    return json.contents();
}

TEST(Timeline, WhatPassesTheChecksCanBeReported) {
    for_all([] {
        Profile read = with_tables();
        if (formats::recording::TimelineReader().read(damaged(literal_timeline()), read)) {
            const std::string metric = read.settings.metrics[pick(0, 2)];
            EXPECT_TRUE(
                contains(report_in_every_way(Analysis(read, {metric, "", ""})), "\"findings\""));
        }
    });
}

TEST(MemoryUse, EveryBreakdownAddsUpToTheTotal) {
    for_all([] {
        const Profile made = pick_memory_profile();
        const std::string metric = made.settings.metrics[pick(0, 2)];
        const Analysis analysis(
            made, {metric, "", pick_flag() ? "main" : "", pick(0, 500), pick(501, 2000)});
        const auto sum = [](const auto& rows) {
            uint64_t total = 0;
            for (const auto& row : rows) {
                total += row.second.total;
            }
            return total;
        };
        EXPECT_EQ(sum(weight_by_site(analysis)), analysis.total());
        EXPECT_EQ(sum(weight_by_size(analysis)), analysis.total());
        if (metric != kAllocMetric) {
            EXPECT_EQ(live_timeline(analysis, metric == kNativeMetric).total.back(),
                      analysis.total());
        }
        if (metric == kLiveMetric) {
            EXPECT_EQ(lifetimes(analysis).alive, analysis.total());
        }
        EXPECT_TRUE(contains(report_in_every_way(analysis), "\"sites\""));
    });
}

TEST(Pauses, PercentilesAreRealPauses) {
    Collection collection;
    for (Nanos pause = 200; pause > 0; --pause) {
        collection.pauses.push_back(pause);
    }
    const Pauses pauses({&collection});
    EXPECT_EQ(pauses.percentile(50), 100U);
    EXPECT_EQ(pauses.percentile(99), 198U);
    EXPECT_EQ(pauses.percentile(100), 200U);
    EXPECT_EQ(Pauses({}).percentile(50), 0U);
}

// For 60 s one line allocates 1 MB a second, which reaches generation 2 at once.
struct Program {
    unsigned stops_at = 60;
    unsigned lifetime = 1000;
    std::vector<unsigned> full_collections;
    bool one_buffer = false; // that is replaced by one of twice the size when it is full
    std::vector<unsigned> die_young = {}; // in generation 1, by their second
    unsigned collects_every = 1;          // seconds
    uint8_t reaches = kOldestGeneration;
    Nanos cpu_since_launch = 0;

    std::string leak_finding() const {
        Profile made = with_tables();
        made.complete = true;
        made.processes[ProcessId{}].totals.end = 60 * kSecond - 1;
        made.processes[ProcessId{}].totals.kernel_cpu = cpu_since_launch;
        made.settings.launched = cpu_since_launch != 0;
        for (const unsigned second : full_collections) {
            Collection& added = made.collections.emplace_back();
            added.time = second * kSecond;
            added.stack = StackId{1};
            added.generation = kOldestGeneration;
        }
        for (unsigned second = 1; one_buffer && second < stops_at; second *= 2) {
            const uint64_t size = second * uint64_t{2'000'000};
            made.allocations.push_back({second * kSecond,
                                        {},
                                        StackId{1},
                                        1,
                                        Heap::Malloc,
                                        false,
                                        false,
                                        true,
                                        size,
                                        size,
                                        kNever,
                                        2 * second < stops_at ? second * kSecond * 2 : kNever});
        }
        for (unsigned second = 0; !one_buffer && second < stops_at; ++second) {
            const auto found_dead = std::ranges::lower_bound(full_collections, second + lifetime);
            made.allocations.push_back(
                {second * kSecond,
                 {},
                 StackId{1},
                 1,
                 Heap::Small,
                 false,
                 true,
                 true,
                 1000,
                 1'000'000,
                 (second / collects_every + 1) * kSecond * collects_every - kSecond,
                 found_dead == full_collections.end() ? kNever : *found_dead * kSecond,
                 reaches});
        }
        for (const unsigned second : die_young) {
            made.allocations[second].end = (second + 1) * kSecond;
            made.allocations[second].generation = 1;
        }
        std::vector<findings::Finding> found;
        findings::find_leaks(Analysis(made, {}), found);
        return found.empty() ? "" : found[0].message;
    }
};

TEST(Leaks, SteadyGrowthIsSuspected) {
    const std::string checked = Program{60, 1000, {20, 58}}.leak_finding();
    EXPECT_TRUE(contains(checked, "by 1.02 MB a second")) << checked;
    EXPECT_TRUE(checked.ends_with("50.0 MB, 60.0 MB over 60.00 s.")) << checked;
    EXPECT_TRUE(contains(Program{60, 1000, {20}}.leak_finding(), "last collected at 20.00 s"));
    EXPECT_TRUE(contains(Program{60, 1000, {}}.leak_finding(), "never collected"));
}

TEST(Leaks, SeveralCollectionsMustHaveKeptIt) {
    const auto collected = [](unsigned every, uint8_t generation) {
        return Program{60, 1000, {58}, false, {}, every, generation}.leak_finding();
    };
    EXPECT_NE(collected(20, 2), "");
    EXPECT_EQ(collected(30, 2), "");
    EXPECT_EQ(collected(1, 1), "");
}

TEST(Leaks, AJobThatComputesFromStartToEndHasNone) {
    const auto launched = [](Nanos cpu) {
        return Program{60, 1000, {58}, false, {}, 1, 2, cpu}.leak_finding();
    };
    EXPECT_EQ(launched(50 * kSecond), "");
    EXPECT_NE(launched(10 * kSecond), "");
}

TEST(Leaks, ABufferThatKeepsDoublingIsSuspected) {
    EXPECT_TRUE(contains(Program{60, 1000, {}, true}.leak_finding(), "16.0 MB, 32.0 MB, 64.0 MB"));
    EXPECT_EQ((Program{20, 1000, {}, true}.leak_finding()), "");
}

TEST(Leaks, ACacheThatFillsAndAQueueAreNot) {
    EXPECT_EQ((Program{35, 1000, {20, 58}}.leak_finding()), "");
    EXPECT_EQ((Program{60, 25, {20, 58}}.leak_finding()), "");
    // Its garbage has piled up since the last full collection, which showed that it is garbage.
    EXPECT_EQ((Program{60, 3, {8}}.leak_finding()), "");
}

TEST(Leaks, WithoutAFullCollectionTheOrderOfDeathsDecides) {
    EXPECT_EQ((Program{60, 1000, {}, false, {0, 1, 2, 3, 4, 5}}.leak_finding()), "");
    EXPECT_NE((Program{60, 1000, {}, false, {0, 9, 18, 27, 36, 45}}.leak_finding()), "");
}

} // namespace
} // namespace clrscope::test
