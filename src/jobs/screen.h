#pragma once

#include "formats/output.h"

#include <sys/ioctl.h>
#include <termios.h>

namespace clrscope::jobs {

// The terminal's second screen, with keys read one by one, for as long as it lives.
class Screen {
public:
    Screen()
        : has_keys_(tcgetpgrp(STDIN_FILENO) == getpgrp() &&
                    tcgetattr(STDIN_FILENO, &before_) == 0) {
        if (has_keys_) {
            termios keys = before_;
            keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
            keys.c_cc[VMIN] = 1;
            tcsetattr(STDIN_FILENO, TCSANOW, &keys);
        }
        // The second screen, no cursor, and no wrapping of long lines.
        write_all(STDOUT_FILENO, bytes_of("\x1b[?1049h\x1b[?25l\x1b[?7l"));
    }
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen() {
        write_all(STDOUT_FILENO, bytes_of("\x1b[?7h\x1b[?25h\x1b[?1049l"));
        if (has_keys_) {
            tcsetattr(STDIN_FILENO, TCSANOW, &before_);
        }
    }

    // For poll, which skips a negative one.
    int keys() const { return has_keys_ ? STDIN_FILENO : -1; }
    bool read_key_to_quit() const {
        char key = 'q';
        return read(keys(), &key, 1) != 1 || key == 'q' || key == 'Q';
    }

    static size_t height() {
        winsize size{};
        return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 ? size.ws_row : 24;
    }

    static void draw(const std::vector<std::string>& lines) {
        formats::Output out;
        for (size_t row = 0; row < height(); ++row) {
            out.print("\x1b[{};1H\x1b[K{}", row + 1, row < lines.size() ? lines[row] : "");
        }
        out.flush();
    }

private:
    termios before_{};
    bool has_keys_;
};

} // namespace clrscope::jobs
