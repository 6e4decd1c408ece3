#pragma once

#include "base/clock.h"

#include <functional>
#include <mutex>
#include <string>

namespace clrscope {

// Shows how far one step of long work has come, if stderr is a terminal. A quick step shows
// nothing. The step fails here when it is interrupted.
class ProgressLine {
public:
    ProgressLine(std::string step, uint64_t total);
    ~ProgressLine();

    // From any thread.
    void add(uint64_t amount);
    // For a tight loop of one thread, in which each turn counts as one.
    void tick() {
        if (++ticks_ % kTicksAtOnce == 0) {
            add(kTicksAtOnce);
        }
    }

private:
    static constexpr uint32_t kTicksAtOnce = 65'536;

    std::string step_;
    uint64_t total_;
    uint32_t ticks_ = 0;
    std::mutex mutex_;
    uint64_t done_ = 0;
    Nanos next_show_;
    bool on_screen_ = false;
};

// Until this is called with an empty text, each step that shows progress fails with `error`.
void interrupt_long_steps(std::string error);
// Until this is called with null, each step that shows progress calls `pause` as it goes, on one
// thread at a time.
void pace_long_steps(std::function<void()> pause);

} // namespace clrscope
