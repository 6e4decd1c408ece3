#include "os/screen.h"

#include "base/bytes.h"
#include "os/waiting.h"
#include "os/windows/system.h"

struct termios {
    DWORD mode;
};

namespace clrscope::os {

Screen::Screen() {
    if (DWORD mode = 0; GetConsoleMode(handle_of(STDIN_FILENO), &mode) != 0) {
        before_ = std::make_unique<termios>(mode);
        SetConsoleMode(handle_of(STDIN_FILENO),
                       mode & ~DWORD{ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT});
    }
    write_all(STDOUT_FILENO, bytes_of(kEnter));
}

Screen::~Screen() {
    write_all(STDOUT_FILENO, bytes_of(kLeave));
    if (before_) {
        SetConsoleMode(handle_of(STDIN_FILENO), before_->mode);
    }
}

int Screen::keys() const {
    return before_ ? waitable_input() : -1;
}

size_t Screen::height() {
    CONSOLE_SCREEN_BUFFER_INFO console{};
    return GetConsoleScreenBufferInfo(handle_of(STDOUT_FILENO), &console) != 0
               ? console.srWindow.Bottom - console.srWindow.Top + 1
               : 24;
}

} // namespace clrscope::os
