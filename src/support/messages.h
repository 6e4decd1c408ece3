#pragma once

#include <string>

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

// As `print_note` prints it.
std::string note_line(std::string_view text);

} // namespace clrscope
