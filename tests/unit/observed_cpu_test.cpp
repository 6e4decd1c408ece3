#include "property.h"

#include "agent/observed_cpu.h"

#include <random>

namespace clrscope::test {

namespace {

constexpr Nanos kInterval = 4 * kMillisecond;
constexpr Nanos kStep = 15'625'000;
constexpr Nanos kLength = 60 * kSecond;

// A thread that repeats phases, which are of so many milliseconds.
struct Phase {
    Nanos length;
    bool is_in_call;
    double busy; // the part of a CPU that it gets
};

// The CPU time that each phase is given by looks at random times, under a clock that moves in
// steps.
std::vector<double> weights_of(const std::vector<Phase>& phases) {
    constexpr Nanos kTick = kMillisecond / 10;
    std::mt19937_64 random(pick_bits());
    agent::ObservedCpu cpu{};
    std::vector<double> weights(phases.size());
    double used = 0;
    Nanos clock = 0;
    Nanos last = 0;
    for (Nanos now = 0, due = kInterval, index = 0; now < kLength;
         index = (index + 1) % phases.size()) {
        const Phase& phase = phases[index];
        for (const Nanos end = now + phase.length * kMillisecond; now < end; now += kTick) {
            used += phase.busy * kTick;
            if (now >= due) {
                const Nanos shown = static_cast<Nanos>(used) / kStep * kStep;
                cpu.add_to_clock(shown - std::exchange(clock, shown));
                const Nanos interval = now - std::exchange(last, now);
                weights[index] +=
                    to_seconds(phase.is_in_call ? cpu.weigh_in_system_call(interval, kStep)
                                                : cpu.weigh_in_user_mode(interval, kStep));
                due = now + kInterval / 2 + random() % kInterval;
            }
        }
    }
    return weights;
}

void expect_true_times(const std::vector<Phase>& phases) {
    double cycle = 0;
    double cpu = 0;
    for (const Phase& phase : phases) {
        cycle += static_cast<double>(phase.length);
        cpu += static_cast<double>(phase.length) * phase.busy;
    }
    const std::vector<double> weights = weights_of(phases);
    const double scale = to_seconds(kLength) / cycle;
    for (size_t index = 0; index < phases.size(); ++index) {
        EXPECT_NEAR(weights[index],
                    static_cast<double>(phases[index].length) * phases[index].busy * scale,
                    0.03 * cpu * scale);
    }
}

TEST(ObservedCpu, ABlockedSystemCallGetsNoTime) {
    for_all([] { expect_true_times({{pick(5, 200), false, 1}, {pick(1, 50), true, 0}}); });
}

TEST(ObservedCpu, ABusySystemCallGetsItsTime) {
    for_all([] { expect_true_times({{pick(1, 200), false, 1}, {pick(1, 200), true, 1}}); });
}

TEST(ObservedCpu, WaitingForACpuDoesNotCount) {
    for_all([] {
        const double share = 1. / pick<double>(1, 8);
        expect_true_times({{pick(50, 500), false, share}, {pick(50, 500), false, share}});
    });
}

} // namespace

} // namespace clrscope::test
