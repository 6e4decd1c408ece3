#pragma once

#include <string_view>

namespace clrscope {

// A write to stderr blocks for as long as a pipe is full or a terminal is stopped by Ctrl-S. So
// while a process waits for clrscope, notes are kept for later and no progress is shown.
class DeferredMessages {
public:
    DeferredMessages();
    DeferredMessages(const DeferredMessages&) = delete;
    DeferredMessages& operator=(const DeferredMessages&) = delete;
    ~DeferredMessages();

    static bool is_in_force();
};

// With status 1, at once. The note is left out if it would block.
[[noreturn]] void exit_with_note(std::string_view text);

} // namespace clrscope
