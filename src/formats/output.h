#pragma once

#include "os/files.h"
#include "support/error.h"
#include "support/text.h"

namespace clrscope::formats {

// Buffered text on its way to a descriptor. A failed write is an error, not a short file.
class Output {
public:
    explicit Output(int fd = STDOUT_FILENO, std::string name = "the output")
        : fd_(fd), name_(std::move(name)) {}

    void write(std::string_view text) {
        buffer_ += text;
        if (buffer_.size() >= kBufferSize) {
            flush();
        }
    }

    template <class... Args> void print(fmt::format_string<Args...> text, Args&&... args) {
        write(fmt::format(text, std::forward<Args>(args)...));
    }

    void flush() {
        if (!os::write_all(fd_, bytes_of(buffer_))) {
            fail("cannot write {}: {}.", name_, errno_text());
        }
        buffer_.clear();
    }

private:
    static constexpr size_t kBufferSize = 65536;

    int fd_;
    std::string name_;
    std::string buffer_;
};

} // namespace clrscope::formats
