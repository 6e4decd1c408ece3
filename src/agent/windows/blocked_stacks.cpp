#include "agent/blocked_stacks.h"

#include "agent/unload_hold.h"
#include "agent/windows/thread_clock.h"
#include "base/windows/api.h"

namespace clrscope::agent {

namespace {

// A thread that is suspended must not wait for this one to get a CPU.
std::optional<Look> look_at(const ThreadHandle& thread, std::span<uint8_t> room) {
    const int priority = GetThreadPriority(GetCurrentThread());
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_TIME_CRITICAL);
    const auto look = Interrupter::Turn().look_at(thread, room, [](const Look&) {});
    SetThreadPriority(GetCurrentThread(), priority);
    return look;
}

} // namespace

// Suspending a thread advances its count of cycles too.
bool BlockedStacks::is_progress_exact() {
    return false;
}

// The whole steps of its clock, and a hash of where it stands.
Nanos BlockedStacks::progress_of(const ThreadTable::Entry& thread) {
    constexpr Nanos kStep = kMillisecond;
    const Nanos clock = thread.handle.has_exited() ? 0 : cpu_clock_of(thread.handle);
    std::array<uint64_t, 1024> words; // the innermost frames
    const auto look = clock != 0 ? look_at(thread.handle,
                                           {reinterpret_cast<uint8_t*>(words.data()), sizeof words})
                                 : std::nullopt;
    if (!look) {
        return clock;
    }
    uint64_t hash = look->registers.pc ^ std::rotl(look->registers.sp(), 32);
    for (const uint64_t word :
         std::span(words).first(look->stack.bytes().size() / sizeof(uint64_t))) {
        hash = (std::rotl(hash, 29) ^ word) * 0x9E3779B97F4A7C15ULL;
    }
    return clock / kStep * kStep + 2 + mix_bits(hash) % (kStep - 2);
}

BlockedStacks::Result BlockedStacks::send(const ThreadTable::Entry& thread, Nanos now, Nanos clock,
                                          uint32_t&) {
    const UnloadHold hold(*sampler_);
    const auto look =
        copy_.resize(Sampler::kLargestStackCopy) && frames_.resize(wire::kDeepestStack)
            ? look_at(thread.handle, copy_)
            : std::nullopt;
    if (!look || look->place == Look::UserMode ||
        (look->place == Look::SystemCall && sampler_->threads[thread.index].works_in_calls)) {
        return Result::Running;
    }
    unwind::Registers registers = look->registers;
    unwind::Frames frames{frames_, 0};
    const bool whole = resolver_->finish(registers, look->stack, frames);
    return send_walked(thread, now, clock, look->registers, look->stack, frames, whole);
}

} // namespace clrscope::agent
