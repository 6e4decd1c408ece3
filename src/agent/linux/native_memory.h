#pragma once

#include "agent/feature.h"
#include "agent/linux/glibc.h"
#include "agent/linux/malloc_totals.h"
#include "agent/linux/native_hooks.h"

namespace clrscope::agent {

// Native blocks until they are freed, and malloc's own totals.
class NativeMemory final : public Feature {
public:
    explicit NativeMemory(const FeatureContext& context)
        : context_(context), blocks_(*context.notes, block_filter()) {}

    ~NativeMemory() {
        if (claimed_) {
            release_native_hooks();
        }
    }

    std::string_view claim() override {
        if (!is_on_glibc()) {
            return "--nativemem needs glibc";
        }
        claimed_ = claim_native_hooks();
        return claimed_ ? "" : "another recording has --nativemem, which only one can have";
    }

    void start() override {
        connect_native_hooks(blocks_, context_.runtime.address_in_runtime());
        spread_due_ = monotonic_now() + kSpreadInterval;
    }

    void on_batch(Nanos now) override {
        blocks_.relax(now);
        const bool thorough = now >= spread_due_;
        spread_due_ = thorough ? now + kSpreadInterval : spread_due_;
        spread_native_hooks(thorough);
        if (now >= totals_due_ && !context_.notes->is_client_behind()) {
            send_totals(false);
        }
    }

    void stop(bool process_exits) override {
        disconnect_native_hooks(!process_exits);
        claimed_ = false;
        release_native_hooks();
    }

    void finish() override { send_totals(true); }
    bool delays_exit() const override { return true; }

private:
    static constexpr Nanos kTotalsInterval = 250 * kMillisecond;
    // malloc walks its free lists for the totals, with each arena locked in turn. They are spaced
    // out so that this takes at most this part of the time.
    static constexpr Nanos kTotalsCostShare = 500;
    // The loader may bind an entry just as it is changed.
    static constexpr Nanos kSpreadInterval = 2 * kSecond;

    void send_totals(bool last) {
        const Nanos before = read_clock(CLOCK_THREAD_CPUTIME_ID);
        const MallocTotals totals = malloc_totals();
        const Nanos cost = elapsed(before, read_clock(CLOCK_THREAD_CPUTIME_ID));
        const Nanos now = monotonic_now();
        totals_due_ = now + std::max(kTotalsInterval, cost * kTotalsCostShare);
        wire::Message(*context_.out, wire::Type::MallocTotals)
            .numbers(now, totals.in_arenas, totals.mapped, last);
    }

    FeatureContext context_;
    NativeBlocks blocks_;
    bool claimed_ = false;
    Nanos totals_due_ = 0;
    Nanos spread_due_ = 0;
};

} // namespace clrscope::agent
