#include "capture/resident_account.h"

namespace clrscope::capture {
namespace {

// An account can hold up the process, so they are spaced out to take at most this part of the time.
constexpr Nanos kCostShare = 100;

} // namespace

ResidentAccount::ResidentAccount(const os::Process& target) : target_(target), limits_(target) {}

uint64_t ResidentAccount::resident_between(Address start, Address end) const {
    constexpr uint64_t kMostPages = 1U << 20U;
    const uint64_t pages = std::min((end - start) / kSmallestPage + 1, kMostPages);
    const auto states =
        os::PageMap(target_).states((end / kSmallestPage + 1 - pages) * kSmallestPage, pages);
    return kSmallestPage *
           static_cast<uint64_t>(std::ranges::count(states, os::PageState::Resident));
}

std::optional<profile::Resident> ResidentAccount::take(MemoryFacts facts, bool last) {
    if (!last && monotonic_now() < due_) {
        return std::nullopt;
    }
    const Nanos before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    const auto mappings = os::read_mappings_with_usage(target_);
    // The list breaks off if the process ends meanwhile. The first thread's stack is near its end.
    if (std::ranges::count(mappings, "[stack]", &os::Mapping::path) == 0) {
        return std::nullopt;
    }
    facts.stack_tops = os::stack_tops(target_);
    facts.resident_between = [this](Address start, Address end) {
        return resident_between(start, end);
    };
    profile::Resident resident;
    resident.parts = divide_resident(mappings, facts);
    for (const os::Mapping& mapping : mappings) {
        resident.swapped += mapping.swapped;
    }
    const os::MemoryLimit limit = limits_.tightest();
    resident.limit = limit.limit;
    resident.charged = limit.charged;
    due_ = monotonic_now() + kCostShare * elapsed(before, read_clock(CLOCK_THREAD_CPUTIME_ID));
    return resident;
}

} // namespace clrscope::capture
