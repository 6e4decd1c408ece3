#include "support/progress_line.h"

#include "support/text.h"

#include <unistd.h>

#include <cstdio>

namespace clrscope {
namespace {

constexpr Nanos kTerminalDelay = 300 * kMillisecond;
constexpr Nanos kTerminalPeriod = 100 * kMillisecond;
constexpr Nanos kLogDelay = kSecond;
constexpr Nanos kLogPeriod = 5 * kSecond;

bool on_terminal() {
    return isatty(STDERR_FILENO) != 0;
}

} // namespace

ProgressLine::ProgressLine(std::string step, uint64_t total)
    : step_(std::move(step)), total_(std::max<uint64_t>(total, 1)),
      next_show_(monotonic_now() + (on_terminal() ? kTerminalDelay : kLogDelay)) {}

ProgressLine::~ProgressLine() {
    if (on_screen_) {
        std::fputs("\r\x1B[K", stderr);
    }
}

void ProgressLine::add(uint64_t amount) {
    const std::lock_guard lock(mutex_);
    done_ = std::min(done_ + amount, total_);
    const Nanos now = monotonic_now();
    if (now < next_show_) {
        return;
    }
    const std::string text = fmt::format("{}: {}%", step_, done_ * 100 / total_);
    on_screen_ = on_terminal();
    if (on_screen_) {
        std::fputs(fmt::format("\rclrscope: {}\x1B[K", text).c_str(), stderr);
    } else {
        print_note(text);
    }
    next_show_ = now + (on_screen_ ? kTerminalPeriod : kLogPeriod);
}

} // namespace clrscope
