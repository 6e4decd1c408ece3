#include "agent/features/allocation_budget.h"
#include "agent/signal/usual_slots.h"
#include "inspect/cpu_allowance.h"
#include "os/cpu_pool.h"
#include "property.h"

#include <map>
#include <memory>
#include <random>
#include <set>

namespace clrscope::test {
namespace {

using agent::AllocationBudget;
using agent::UsualSlots;

constexpr Address kLow = 0x7000'0000;

void fill(agent::Context& context, const std::set<uint16_t>& words) {
    context.head = {};
    context.sightings[context.head.sightings++] = {0, 0};
    for (const uint16_t word : words) {
        context.sightings[context.head.sightings++] = {kLow + word * sizeof(Address), 0};
    }
}

TEST(UsualSlots, KeepWhatEverySearchHasFound) {
    const auto slots = std::make_unique<UsualSlots>();
    agent::Context context;
    uint64_t layout = 0;
    for_all([&] {
        ++layout;
        std::set<uint16_t> in_use;
        for (size_t count = pick(0, 20); count > 0; --count) {
            in_use.insert(pick<uint16_t>(0, 999));
        }
        size_t searches = 0;
        for (uint16_t turn = 0; turn < 600; ++turn) {
            if (const UsualSlots::Places* places = slots->find(layout, 1)) {
                ASSERT_TRUE(std::ranges::equal(places->all(), in_use));
                ASSERT_EQ(places->end, UsualSlots::kWhole);
                continue;
            }
            std::set<uint16_t> found = in_use;
            found.insert(1000 + turn); // stale
            fill(context, found);
            slots->learn(layout, 1, context, kLow);
            ++searches;
        }
        EXPECT_GT(searches, 2);
        EXPECT_LT(searches, 10);
        EXPECT_EQ(slots->find(layout, 2), nullptr);
    });
}

// The words from 1 on, and the place at which there was no more room.
void fill_up(agent::Context& context) {
    std::set<uint16_t> words;
    for (uint16_t word = 1; word <= agent::Context::kMostSightings; ++word) {
        words.insert(word);
    }
    fill(context, {words.begin(), std::prev(words.end())});
    context.sightings[context.head.sightings++] = {kLow + *words.rbegin() * sizeof(Address),
                                                   wire::Sighting::kEndOfSearch, 0};
}

TEST(UsualSlots, EndWhereEverySearchHasRunOutOfRoom) {
    const auto slots = std::make_unique<UsualSlots>();
    agent::Context context;
    fill_up(context);
    slots->learn(7, 0, context, kLow);
    slots->learn(7, 0, context, kLow);
    const UsualSlots::Places* places = slots->find(7, 0);
    ASSERT_NE(places, nullptr);
    EXPECT_EQ(places->count, agent::Context::kMostSightings - 1);
    EXPECT_EQ(places->end, agent::Context::kMostSightings);
}

TEST(UsualSlots, KeepWhatLiesBeyondOneSearchThatRanOutOfRoom) {
    for (const bool is_full_first : {true, false}) {
        const auto slots = std::make_unique<UsualSlots>();
        for (const bool is_full : {is_full_first, !is_full_first}) {
            agent::Context context;
            is_full ? fill_up(context) : fill(context, {0, 5, 64, 900});
            slots->learn(7, 0, context, kLow);
        }
        const UsualSlots::Places* places = slots->find(7, 0);
        ASSERT_NE(places, nullptr);
        EXPECT_TRUE(std::ranges::equal(places->all(), std::array{5, 64, 900}));
        EXPECT_EQ(places->end, UsualSlots::kWhole);
    }
}

// A process in which some sizes are picked so often in each second of CPU time.
struct Churn {
    static constexpr Nanos kCost = 3500; // and the budget adds 1,500

    explicit Churn(uint64_t first_samples = AllocationBudget::kFirstSamples)
        : budget(0, first_samples) {}

    void run(const std::map<uint64_t, uint64_t>& rates, size_t seconds) {
        kept = estimates = {};
        for (size_t step = 0; step < seconds * 10; ++step) {
            for (const auto& [size, rate] : rates) {
                for (uint64_t count = 0; count < rate / 10; ++count) {
                    if (const auto halvings = budget.keep(size, random(), false)) {
                        budget.add_cost(kCost);
                        ++kept[size];
                        estimates[size] += uint64_t{1} << *halvings;
                    }
                }
            }
            budget.review(cpu += kSecond / 10);
        }
    }

    std::mt19937 random{1}; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same each time
    Nanos cpu = 0;
    AllocationBudget budget;
    std::map<uint64_t, uint64_t> kept;
    std::map<uint64_t, uint64_t> estimates;
};

TEST(AllocationBudget, BeginsSoonerWhereSamplesReadContexts) {
    Churn churn(AllocationBudget::kFirstSamplesWithContexts);
    churn.run({{1024, 20'000}}, 2);
    EXPECT_GE(churn.kept[1024], AllocationBudget::kFirstSamplesWithContexts);
    EXPECT_LT(churn.kept[1024], 12'000);
    EXPECT_NEAR(static_cast<double>(churn.estimates[1024]), 40'000, 3000);
}

TEST(AllocationBudget, ThinsOutCommonSizesWithoutBiasAndKeepsRareOnes) {
    const std::map<uint64_t, uint64_t> rates{{1024, 40'000}, {32, 8000}, {72, 20}};
    Churn churn;
    churn.run(rates, 2);
    EXPECT_EQ(churn.kept[1024], 80'000);
    churn.run(rates, 8);
    churn.run(rates, 20);
    // 1% of 20 s pays for 40,000.
    EXPECT_LT(churn.kept[1024] + churn.kept[32], 44'000);
    EXPECT_GT(churn.kept[1024] + churn.kept[32], 16'000);
    EXPECT_EQ(churn.kept[72], 400);
    EXPECT_NEAR(static_cast<double>(churn.estimates[1024]), 800'000, 40'000);
    EXPECT_NEAR(static_cast<double>(churn.estimates[32]), 160'000, 8000);
    EXPECT_TRUE(churn.budget.are_events_costly());

    const std::map<uint64_t, uint64_t> few{{1024, 500}};
    churn.run(few, 8);
    churn.run(few, 2);
    EXPECT_EQ(churn.kept[1024], 1000);
    EXPECT_FALSE(churn.budget.are_events_costly());
}

// The CPUs that clrscope gets while it has work for all of them, and the kernel gives it that much.
double paced_share(double cpus, double wanted_by_target, double wanted_by_others) {
    inspect::CpuAllowance::Usage usage;
    inspect::CpuAllowance allowance(cpus, usage);
    const auto pass = [&](Nanos time, double own) {
        const auto of = [&](double share) {
            return static_cast<Nanos>(share * static_cast<double>(time));
        };
        const double left = std::min(1.0, (cpus - own) / (wanted_by_target + wanted_by_others));
        usage = {usage.time + time, usage.own + of(own), usage.target + of(wanted_by_target * left),
                 usage.all + of(own + (wanted_by_target + wanted_by_others) * left)};
    };
    while (usage.time < 30 * kSecond) {
        if (allowance.is_review_due(usage.time)) {
            allowance.review(usage);
        }
        if (const Nanos wait = allowance.pause(usage.time, usage.own); wait != 0) {
            pass(std::min(wait, inspect::CpuAllowance::kReviewPeriod), 0);
        } else {
            pass(pick(1, 10) * kMillisecond, cpus / 2);
        }
    }
    return to_seconds(usage.own) / to_seconds(usage.time);
}

TEST(CpuAllowance, LeavesABusyProcessItsCpusAndDoesNotWaitForAnIdleOne) {
    for_all([] {
        const double cpus = pick<double>(1, 64);
        ASSERT_NEAR(paced_share(cpus, cpus, 0), cpus / 16, cpus / 100);
        ASSERT_NEAR(paced_share(cpus, cpus / 2, cpus / 2), cpus / 16, cpus / 100);
        ASSERT_NEAR(paced_share(cpus, cpus / 5, 0), cpus / 2, cpus / 100);
        ASSERT_NEAR(paced_share(cpus, 0.01, cpus), cpus / 2, cpus / 100);
    });
}

TEST(CpuPool, CountsThisProcessAmongItsUsers) {
    const os::CpuPool pool;
    const os::Process own = os::Process::own();
    const Nanos start = monotonic_now();
    const Nanos used = pool.used();
    const Nanos until = os::cpu_time_of(own) + 100 * kMillisecond;
    while (read_clock(CLOCK_PROCESS_CPUTIME_ID) < until) {
    }
    const double seconds = to_seconds(pool.used() - used);
    const double rounding = 0.02 * pool.size();
    EXPECT_GE(seconds, 0.1 - rounding);
    EXPECT_LE(seconds, pool.size() * to_seconds(monotonic_now() - start) + 0.1 + rounding);
}

} // namespace
} // namespace clrscope::test
