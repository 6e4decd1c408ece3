#include "os/screen.h"

#include "base/bytes.h"
#include "os/files.h"

#include <sys/ioctl.h>
#include <termios.h>

namespace clrscope::os {

Screen::Screen() {
    if (termios mode{};
        tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &mode) == 0) {
        before_ = std::make_unique<termios>(mode);
        mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
        mode.c_cc[VMIN] = 1;
        tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    }
    write_all(STDOUT_FILENO, bytes_of(kEnter));
}

Screen::~Screen() {
    write_all(STDOUT_FILENO, bytes_of(kLeave));
    if (before_) {
        tcsetattr(STDIN_FILENO, TCSANOW, before_.get());
    }
}

int Screen::keys() const {
    return before_ ? STDIN_FILENO : -1;
}

size_t Screen::height() {
    winsize size{};
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 ? size.ws_row : 24;
}

} // namespace clrscope::os
