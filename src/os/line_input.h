#pragma once

#include "os/waiting.h"

#include <string>
#include <vector>

namespace clrscope::os {

// The lines that another program writes to our stdin.
class LineInput {
public:
    static int fd() { return waitable_input(); }
    bool is_open() const { return is_open_; }

    // Waits until something comes, and returns the lines that are whole by then, without their
    // ends and without empty ones. Fails on one of more than 16 MB.
    std::vector<std::string> read_some();

private:
    bool is_open_ = true;
    std::string rest_;
};

} // namespace clrscope::os
