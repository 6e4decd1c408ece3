#include "support/progress_line.h"

#include "support/error.h"
#include "support/messages.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace clrscope {
namespace {

constexpr Nanos kProgressDelay = 300 * kMillisecond;
constexpr Nanos kProgressPeriod = 100 * kMillisecond;

std::mutex g_interruption_mutex;
std::string g_interruption;
std::mutex g_pause_mutex;
std::function<void()> g_pause;

void fail_if_interrupted() {
    const std::lock_guard lock(g_interruption_mutex);
    if (!g_interruption.empty()) {
        throw Error(g_interruption);
    }
}

} // namespace

void interrupt_long_steps(std::string error) {
    const std::lock_guard lock(g_interruption_mutex);
    g_interruption = std::move(error);
}

void pace_long_steps(std::function<void()> pause) {
    const std::lock_guard lock(g_pause_mutex);
    g_pause = std::move(pause);
}

ProgressLine::ProgressLine(std::string step, uint64_t total)
    : step_(std::move(step)), total_(std::max<uint64_t>(total, 1)),
      next_show_(isatty(STDERR_FILENO) != 0 ? monotonic_now() + kProgressDelay : UINT64_MAX) {
    fail_if_interrupted();
}

ProgressLine::~ProgressLine() {
    if (on_screen_ && !DeferredMessages::is_in_force()) {
        std::fputs("\r\x1B[K", stderr);
    }
}

void ProgressLine::add(uint64_t amount) {
    if (const std::lock_guard lock(g_pause_mutex); g_pause) {
        g_pause();
    }
    fail_if_interrupted();
    const std::lock_guard lock(mutex_);
    done_ = std::min(done_ + amount, total_);
    const Nanos now = monotonic_now();
    if (now < next_show_ || DeferredMessages::is_in_force()) {
        return;
    }
    std::fputs(fmt::format("\rclrscope: {}: {}%\x1B[K", step_, done_ * 100 / total_).c_str(),
               stderr);
    on_screen_ = true;
    next_show_ = now + kProgressPeriod;
}

} // namespace clrscope
