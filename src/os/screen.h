#pragma once

#include <unistd.h>

#include <memory>
#include <string_view>

struct termios; // NOLINT(readability-identifier-naming): the system's name

namespace clrscope::os {

// The terminal's second screen, with keys read one by one, for as long as it lives.
class Screen {
public:
    Screen();
    ~Screen();

    // To wait for. Negative if keys cannot be read.
    int keys() const;
    bool read_key_to_quit() const {
        char key = 'q';
        return read(keys(), &key, 1) != 1 || key == 'q' || key == 'Q';
    }
    static size_t height();

private:
    // The second screen, no cursor, and no wrapping of long lines.
    static constexpr std::string_view kEnter = "\x1b[?1049h\x1b[?25l\x1b[?7l";
    static constexpr std::string_view kLeave = "\x1b[?7h\x1b[?25h\x1b[?1049l";

    std::unique_ptr<termios> before_; // null without keys
};

} // namespace clrscope::os
