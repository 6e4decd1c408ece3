#pragma once

#include <memory>

struct termios; // NOLINT(readability-identifier-naming): the system's name

namespace clrscope::os {

// The terminal's second screen, with keys read one by one, for as long as it lives.
class Screen {
public:
    Screen();
    ~Screen();

    // To wait for. Negative if keys cannot be read.
    int keys() const;
    bool read_key_to_quit() const;
    static size_t height();

private:
    std::unique_ptr<termios> before_; // null without keys
};

} // namespace clrscope::os
