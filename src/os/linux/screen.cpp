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
    // The second screen, no cursor, and no wrapping of long lines.
    write_all(STDOUT_FILENO, bytes_of("\x1b[?1049h\x1b[?25l\x1b[?7l"));
}

Screen::~Screen() {
    write_all(STDOUT_FILENO, bytes_of("\x1b[?7h\x1b[?25h\x1b[?1049l"));
    if (before_) {
        tcsetattr(STDIN_FILENO, TCSANOW, before_.get());
    }
}

int Screen::keys() const {
    return before_ ? STDIN_FILENO : -1;
}

bool Screen::read_key_to_quit() const {
    char key = 'q';
    return read(keys(), &key, 1) != 1 || key == 'q' || key == 'Q';
}

size_t Screen::height() {
    winsize size{};
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 ? size.ws_row : 24;
}

} // namespace clrscope::os
