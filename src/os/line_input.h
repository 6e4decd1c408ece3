#pragma once

#include <string>
#include <vector>

namespace clrscope::os {

// The lines that another program writes to our stdin.
class LineInput {
public:
    int fd() const { return fd_; }
    bool is_open() const { return is_open_; }

    // Waits until something comes, and returns the lines that are whole by then, without their
    // ends and without empty ones. Fails on one of more than 16 MB.
    std::vector<std::string> read_some();

private:
    int fd_ = 0;
    bool is_open_ = true;
    std::string rest_;
};

} // namespace clrscope::os
