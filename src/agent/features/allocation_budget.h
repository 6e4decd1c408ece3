#pragma once

#include "base/clock.h"
#include "base/key_map.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <optional>

namespace clrscope::agent {

// Keeps the cost of allocation samples at about 1% of the process's CPU time. It leaves out objects
// of the commonest sizes first, so a small leak beside much garbage is still seen.
class AllocationBudget {
public:
    // So many are all kept. They give a tenth of the total to 2%.
    static constexpr uint64_t kFirstSamples = 100'000;
    // One that also reads the awaiters and the request can cost 40 µs, not 1 or 2.
    static constexpr uint64_t kFirstSamplesWithContexts = 2500;
    static constexpr unsigned kMostHalvings = 6;

    // `cpu` is the process's CPU clock, here and below.
    explicit AllocationBudget(Nanos cpu, uint64_t first_samples = kFirstSamples)
        : first_samples_(first_samples), reviewed_cpu_(cpu) {}

    // For an object that has been picked: how often its chance has been halved, or nothing if it is
    // left out. That chance depends only on what came before, so estimates stay unbiased.
    std::optional<unsigned> keep(uint64_t size, uint64_t random_bits, bool has_backlog) {
        const uint64_t picked = picked_.fetch_add(1, std::memory_order_relaxed);
        const uint64_t recent =
            recent_[mix_bits(size) % recent_.size()].fetch_add(1, std::memory_order_relaxed);
        // It starts gently, so that the margin of error of a short recording hardly grows.
        const auto by_budget = static_cast<unsigned>(std::min(
            std::bit_width(recent / quota_.load()), 2 * std::bit_width(picked / first_samples_)));
        const unsigned halvings = has_backlog ? kMostHalvings : std::min(by_budget, kMostHalvings);
        return random_bits % (1U << halvings) == 0 ? std::optional(halvings) : std::nullopt;
    }

    // With the time that the allocating thread has spent in the agent for one that was kept.
    void add_cost(Nanos time) {
        // Beyond this the thread has lost its CPU.
        constexpr Nanos kLongest = kMillisecond / 10;
        // For the session's thread, and the object's handle.
        constexpr Nanos kElsewhere = 1500;
        cost_.fetch_add(std::min(time, kLongest) + kElsewhere, std::memory_order_relaxed);
    }

    // For the session's thread.
    void review(Nanos cpu) {
        const Nanos period = elapsed(reviewed_cpu_, cpu);
        if (period < kShortestPeriod) {
            return;
        }
        reviewed_cpu_ = cpu;
        const uint64_t picked = picked_.load();
        are_events_costly_ =
            (picked - std::exchange(reviewed_picks_, picked)) * kEventCost * kCpuForEachCost >
            period;
        uint64_t commonest = 0;
        for (std::atomic<uint64_t>& count : recent_) {
            commonest = std::max(commonest, count.fetch_sub((count.load() + 3) / 4));
        }
        const Nanos cost = cost_.exchange(0) * kCpuForEachCost;
        if (cost > period) {
            const uint64_t allowed = std::min(quota_.load(), commonest) * period / cost;
            quota_ = std::max(allowed, kSmallestQuota);
        } else if (cost * 2 < period) {
            quota_ = quota_.load() < commonest ? quota_.load() * 3 / 2 : kNoQuota;
        }
    }

    // Whether an event of the runtime for each pick would alone pass the budget.
    bool are_events_costly() const { return are_events_costly_; }

private:
    static constexpr uint64_t kCpuForEachCost = 100;
    static constexpr Nanos kShortestPeriod = 100 * kMillisecond;
    static constexpr Nanos kEventCost = 3000;
    static constexpr uint64_t kSmallestQuota = 4;
    static constexpr uint64_t kNoQuota = UINT64_MAX;

    uint64_t first_samples_;
    std::atomic<uint64_t> picked_{0};
    std::atomic<Nanos> cost_{0};
    // Picks by a hash of their size. Each review forgets a quarter of them.
    std::array<std::atomic<uint64_t>, 128> recent_{};
    std::atomic<uint64_t> quota_{kNoQuota}; // a size with fewer recent picks is not thinned out
    Nanos reviewed_cpu_;
    uint64_t reviewed_picks_ = 0;
    bool are_events_costly_ = false;
};

} // namespace clrscope::agent
