#include "agent/windows/thread_clock.h"

#include "base/windows/queries.h"

namespace clrscope::agent {

namespace {

constinit Mutex g_mutex;
constinit bool g_is_checked = false;
constinit std::atomic<double> g_cycles_per_nanosecond{0};
constinit std::atomic<Nanos> g_step{0};

// An interruption can only lower it, so the highest of a few tries counts.
double measure_cycle_rate() {
    double highest = 0;
    for (int tried = 0; tried < 4; ++tried) {
        ULONG64 before = 0;
        ULONG64 after = 0;
        const Nanos start = monotonic_now();
        if (QueryThreadCycleTime(GetCurrentThread(), &before) == 0) {
            return 0;
        }
        while (monotonic_now() - start < kMillisecond / 2) {
        }
        QueryThreadCycleTime(GetCurrentThread(), &after);
        highest = std::max(highest, static_cast<double>(after - before) /
                                        static_cast<double>(monotonic_now() - start));
    }
    return highest;
}

} // namespace

// Cycles are not promised to be of one length. They are used only if they prove to be.
void check_thread_clocks() {
    constexpr Nanos kLongestTick = 15'625'000;
    const Lock lock(g_mutex);
    if (std::exchange(g_is_checked, true)) {
        return;
    }
    const double first = measure_cycle_rate();
    const double second = measure_cycle_rate();
    const bool is_steady = first > 0 && std::min(first, second) > 0.98 * std::max(first, second);
    g_cycles_per_nanosecond = is_steady ? std::max(first, second) : 0;
    g_step = is_steady ? 0 : kLongestTick;
}

Nanos step_of_thread_clocks() {
    return g_step;
}

Nanos cpu_clock_of(const ThreadHandle& thread) {
    if (const double rate = g_cycles_per_nanosecond; rate != 0) {
        ULONG64 cycles = 0;
        return QueryThreadCycleTime(thread.handle, &cycles) != 0
                   ? 1 + static_cast<Nanos>(static_cast<double>(cycles) / rate)
                   : 0;
    }
    const Times times = Times::of_thread(thread.handle);
    return times.start != 0 ? 1 + times.cpu() : 0;
}

} // namespace clrscope::agent
