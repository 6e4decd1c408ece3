#pragma once

#include <cstdint>
#include <ctime>

namespace clrscope {

using Nanos = uint64_t;
constexpr Nanos kMillisecond = 1'000'000;
constexpr Nanos kSecond = 1'000'000'000;

inline Nanos to_nanos(const timespec& time) {
    return static_cast<Nanos>(time.tv_sec) * kSecond + static_cast<Nanos>(time.tv_nsec);
}

inline timespec to_timespec(Nanos time) {
    return {static_cast<time_t>(time / kSecond), static_cast<long>(time % kSecond)};
}

inline double to_seconds(Nanos time) {
    return static_cast<double>(time) / static_cast<double>(kSecond);
}

// Zero if the clock is gone, as a thread's is once it has exited.
inline Nanos read_clock(clockid_t clock) {
    timespec time{};
    return clock_gettime(clock, &time) == 0 ? to_nanos(time) : 0;
}

inline Nanos monotonic_now() {
    return read_clock(CLOCK_MONOTONIC);
}

// `later - earlier`, or zero if they are the other way round.
inline Nanos elapsed(Nanos earlier, Nanos later) {
    return later > earlier ? later - earlier : 0;
}

} // namespace clrscope
