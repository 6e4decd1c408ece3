#pragma once

#include "base/fd.h"
#include "base/short_text.h"

#include <fcntl.h>

#include <array>
#include <span>

namespace clrscope::agent {

// The start of a small file. Empty if it cannot be read.
inline std::string_view read_small_file(const char* path, std::span<char> buffer) {
    const Fd file(open(path, O_RDONLY | O_CLOEXEC));
    const ssize_t size = file ? read(file.get(), buffer.data(), buffer.size() - 1) : 0;
    buffer[size > 0 ? static_cast<size_t>(size) : 0] = '\0';
    return buffer.data();
}

inline std::string_view read_task_file(int tid, std::string_view name, std::span<char> buffer) {
    ShortText<63> path;
    path.append("/proc/self/task/").append_number(static_cast<uint64_t>(tid));
    return read_small_file(path.append("/").append(name).c_str(), buffer);
}

// The status of a thread, as it was at one moment.
class TaskStatus {
public:
    explicit TaskStatus(int tid) { read_task_file(tid, "status", text_); }

    // Zero if there is no such label.
    uint64_t number_after(std::string_view label, int base) const {
        const size_t at = std::string_view(text_.data()).find(label);
        return at != std::string_view::npos ? leading_number(&text_[at + label.size()], base) : 0;
    }

private:
    std::array<char, 4096> text_{};
};

} // namespace clrscope::agent
