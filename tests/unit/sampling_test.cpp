#include "agent/calls/stack_guard.h"
#include "agent/features/context_cut.h"
#include "agent/signal/linux/cpu_ledger.h"
#include "profile/tick_pattern.h"
#include "property.h"

#include <cmath>
#include <random>

namespace clrscope::test {
namespace {

using agent::CpuLedger;

constexpr Nanos kTick = 4 * kMillisecond;
constexpr Nanos kTolerance = 3 * kTick;

TEST(CpuLedger, GivesPunctualSamplesTheirPeriod) {
    CpuLedger by_ticks{};
    CpuLedger by_perf{};
    for (Nanos index = 1; index < 100; ++index) {
        ASSERT_EQ(by_ticks.weigh(kTick, kSecond + index * kTick, kTolerance), kTick);
        ASSERT_EQ(by_perf.weigh_in_user_mode(kTick, kSecond + index * kTick), kTick);
    }
}

TEST(CpuLedger, KeepsTheSumNearTheClockWhenSamplesComeAtAnotherRate) {
    for_all([] {
        const Nanos gap = pick(kTick / 2, kTick * 2);
        const Nanos jitter = pick(0, gap);
        CpuLedger ledger{};
        Nanos clock = 0;
        Nanos sum = 0;
        for (int index = 0; index < 10'000; ++index) {
            clock += index % 2 == 0 ? gap + jitter : gap - jitter;
            sum += ledger.weigh(kTick, clock, kTolerance);
        }
        EXPECT_NEAR(to_seconds(sum), to_seconds(clock), 0.15) << "of 20 seconds or more";
    });
}

TEST(CpuLedger, PaysForMissedTicksAtOnce) {
    CpuLedger ledger{};
    ledger.weigh(kTick, kSecond, kTolerance);
    EXPECT_EQ(ledger.weigh(kTick, kSecond + 10 * kTick, kTolerance), 7 * kTick);
}

TEST(CpuLedger, LeavesALongGapUnsampled) {
    CpuLedger ledger{};
    Nanos sum = ledger.weigh(kTick, kTick, kTolerance);
    for (Nanos index = 1; index < 1000; ++index) {
        const Nanos weight = ledger.weigh(kTick, 100 * kSecond + index * kTick, kTolerance);
        ASSERT_LE(weight, 4 * kTick);
        sum += weight;
    }
    EXPECT_LT(sum, 1000 * kTick + 400 * kMillisecond);
}

TEST(CpuLedger, GivesTheKernelWhatPerfEventsLeaveHoweverOftenTicksMeetIt) {
    for_all([] {
        // Each round has three periods in user mode, and one in the kernel.
        const size_t ticks_in_kernel = pick(1, 4);
        CpuLedger ledger{};
        Nanos clock = 0;
        Nanos kernel = 0;
        Nanos user = 0;
        for (int round = 0; round < 2000; ++round) {
            for (int sample = 0; sample < 3; ++sample) {
                user += ledger.weigh_in_user_mode(kTick, clock += kTick);
            }
            for (size_t tick = 0; tick < ticks_in_kernel; ++tick) {
                kernel += ledger.weigh_in_kernel(kTick, clock += kTick / ticks_in_kernel);
            }
        }
        EXPECT_NEAR(to_seconds(kernel) / to_seconds(kernel + user), 0.25, 0.02);
    });
}

TEST(CpuLedger, StaysNearTheClockWhenAPerfEventRunsAhead) {
    constexpr Nanos kPeriod = kMillisecond / 10;
    CpuLedger ledger{};
    Nanos clock = 0;
    Nanos sum = 0;
    while (clock < kSecond) {
        sum += ledger.weigh_in_user_mode(kPeriod, clock += kPeriod * 2 / 3);
    }
    EXPECT_LT(sum, clock + 12 * kMillisecond);
}

// What ticks see of three equal parts, which run for `busy` from the start of each cycle.
template <class NextCycle>
std::vector<profile::TickSample> ticks_of(Nanos start, Nanos busy, const NextCycle& next_cycle) {
    std::vector<profile::TickSample> samples;
    for (; start < 6 * kSecond; start += next_cycle()) {
        for (Nanos time = (start + kTick - 1) / kTick * kTick; time < start + busy; time += kTick) {
            samples.push_back({time, static_cast<uint8_t>((time - start) * 3 / busy)});
        }
    }
    return samples;
}

TEST(TickPattern, CoversTheErrorOfALoopInStep) {
    std::mt19937_64 random(1);
    for (const Nanos milliseconds : {5U, 8U, 10U, 20U, 40U, 50U}) {
        const Nanos cycle = milliseconds * kMillisecond;
        for (int round = 0; round < 3; ++round) {
            const Nanos busy = cycle / 2 + random() % (cycle / 2);
            const auto samples = ticks_of(random() % cycle, busy, [&] { return cycle; });
            const double error = profile::error_from_repetition(samples, kTick);
            for (uint8_t kind = 0; kind < 3; ++kind) {
                const auto count = std::ranges::count(samples, kind, &profile::TickSample::kind);
                EXPECT_NEAR(static_cast<double>(count) / static_cast<double>(samples.size()),
                            1. / 3, error)
                    << cycle << " " << busy;
            }
        }
    }
}

TEST(TickPattern, FindsNoneInWorkThatComesAtRandom) {
    std::mt19937_64 random(2);
    for (const Nanos busy : {kMillisecond, 6 * kMillisecond, 50 * kMillisecond, kSecond}) {
        for (int round = 0; round < 3; ++round) {
            const auto samples = ticks_of(0, busy, [&] { return busy + random() % (2 * busy); });
            EXPECT_LT(profile::error_from_repetition(samples, kTick), 0.02) << busy;
        }
    }
}

TEST(TickPattern, TellsALoopThatEveryTickMeetsByItsCount) {
    EXPECT_EQ(profile::error_from_count(1000, 1000 * kTick * 6 / 10, kTick), 1);
    EXPECT_EQ(profile::error_from_count(1040, 1000 * kTick, kTick), 0);
    EXPECT_EQ(profile::error_from_count(30, 20 * kTick, kTick), 0);
}

TEST(ContextCut, LeavesAWalkableHeapAndTheSameCountOfBytes) {
    using clr::gc::FreeObject;
    for_all([] {
        constexpr Address kFreeType = 0x1230;
        const size_t room = 8 * pick(0, 1000);
        // The collector keeps room for a free object beyond the limit.
        std::vector<uint64_t> heap((room + FreeObject::kSmallest) / 8);
        const Address start = address_of(heap.data());
        clr::gc::AllocationContext context{};
        context.next = start;
        context.limit = start + room;
        context.bytes = 50'000;
        const uint64_t distance = pick(0, 9000);
        const bool is_cut = agent::cut_context(context, distance, kFreeType);
        EXPECT_EQ(is_cut, distance < room && room >= FreeObject::kSmallest);
        if (is_cut) {
            const uint64_t left = context.limit - context.next;
            EXPECT_TRUE(left <= distance && distance < left + FreeObject::kSmallest);
            EXPECT_EQ(context.bytes - left, 50'000 - room);
            const Address rest = context.limit + FreeObject::kSmallest;
            EXPECT_EQ(pointer_to<FreeObject>(rest)->type, kFreeType);
            EXPECT_EQ(rest + FreeObject::kSmallest + pointer_to<FreeObject>(rest)->length,
                      start + 8 * heap.size());
            agent::mend_context(context);
        }
        EXPECT_EQ(context.limit, start + room);
        EXPECT_EQ(context.bytes, 50'000U);
        EXPECT_EQ(std::ranges::max(heap), 0U);
    });
}

TEST(ContextCut, DrawsExponentialDistances) {
    for_all([] {
        const uint64_t bits = pick(0, UINT32_MAX);
        const double uniform = (static_cast<double>(bits) + 0.5) / 0x1p32;
        EXPECT_NEAR(static_cast<double>(agent::random_distance(bits, 100'000)),
                    -100'000 * std::log(uniform), 3);
    });
}

TEST(StackGuard, StopsADescentButNotASingleDeepCall) {
    constexpr Address kEnd = 0x1000'0000;
    constexpr Address kTop = kEnd + (Address{8} << 20U);
    agent::StackGuard single(kEnd);
    EXPECT_FALSE(single.has_descended(kTop));
    EXPECT_FALSE(single.has_descended(kEnd + 0x10000));

    agent::StackGuard steady(kEnd);
    Address stack_pointer = kTop;
    while (stack_pointer > kEnd && !steady.has_descended(stack_pointer)) {
        stack_pointer -= 64;
    }
    EXPECT_EQ(kTop - stack_pointer, (kTop - kEnd) / 16 + 64);
}

TEST(RandomDistance, IsBeyondWhereTheQuickTestSaysSo) {
    constexpr uint64_t kMean = 102'400;
    for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 65'521) {
        const uint64_t distance = agent::random_distance(bits, kMean);
        ASSERT_FALSE(agent::is_surely_beyond(bits, kMean, distance + 1)) << bits;
        ASSERT_TRUE(distance < 9000 || agent::is_surely_beyond(bits, kMean, 8192)) << bits;
    }
}

} // namespace
} // namespace clrscope::test
