#pragma once

// The text files of /proc and /sys.

#include "os/process.h"

namespace clrscope::os {

std::string proc_path(const Process& process, std::string_view name);
// Empty if it cannot be read.
std::string read_proc(const Process& process, std::string_view name);

// The rest of the line that starts with `label`, without blanks before it. Empty if there is none.
std::string_view value_of(std::string_view text, std::string_view label);
// Zero if there is none.
uint64_t number_of(std::string_view text, std::string_view label, int base = 10);

// The names in a folder that are numbers, in order.
std::vector<pid_t> numbered_entries(const std::string& folder);

// The folder that the process would open by this path, which may be relative.
Fd open_folder(const Process& process, const std::string& path);

// /proc shows the paths of a process under chroot with its root folder before them. This turns them
// into those that the process uses.
class OwnPaths {
public:
    explicit OwnPaths(const Process& process) : root_(link_text(process.root_path())) {}

    std::string operator()(std::string path) const {
        const bool is_inside = root_.size() > 1 && (path + "/").starts_with(root_ + "/");
        return !is_inside ? std::move(path) : path == root_ ? "/" : path.substr(root_.size());
    }

private:
    std::string root_;
};

} // namespace clrscope::os
