#include "agent/features/native_memory.h"

#include "agent/glibc.h"

namespace clrscope::agent {
namespace {

constexpr Nanos kTotalsInterval = 250 * kMillisecond;
// malloc walks its free lists for the totals, with each arena locked in turn. They are spaced out
// so that this takes at most this part of the time.
constexpr Nanos kTotalsCostShare = 500;
// The loader may bind an entry just as it is changed.
constexpr Nanos kSpreadInterval = 2 * kSecond;

} // namespace

NativeMemory::~NativeMemory() {
    if (claimed_) {
        release_native_hooks();
    }
}

std::string_view NativeMemory::claim() {
    if (!is_on_glibc()) {
        return "--nativemem needs glibc";
    }
    claimed_ = claim_native_hooks();
    return claimed_ ? "" : "another recording has --nativemem, which only one can have";
}

void NativeMemory::start() {
    connect_native_hooks(blocks_, context_.runtime.address_in_runtime());
    spread_due_ = monotonic_now() + kSpreadInterval;
}

void NativeMemory::on_batch(Nanos now) {
    blocks_.relax(now);
    const bool thorough = now >= spread_due_;
    spread_due_ = thorough ? now + kSpreadInterval : spread_due_;
    spread_native_hooks(thorough);
    if (now >= totals_due_ && !context_.notes->is_client_behind()) {
        send_totals(false);
    }
}

void NativeMemory::send_totals(bool last) {
    const Nanos before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    const struct mallinfo2 totals = malloc_totals();
    const Nanos cost = elapsed(before, read_clock(CLOCK_THREAD_CPUTIME_ID));
    const Nanos now = monotonic_now();
    totals_due_ = now + std::max(kTotalsInterval, cost * kTotalsCostShare);
    wire::Message(*context_.out, wire::Type::MallocTotals)
        .numbers(now, totals.uordblks, totals.hblkhd, last);
}

void NativeMemory::stop(bool process_exits) {
    disconnect_native_hooks(!process_exits);
    claimed_ = false;
    release_native_hooks();
}

} // namespace clrscope::agent
