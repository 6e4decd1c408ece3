#pragma once

#include "support/files.h"

#include <sys/types.h>

#include <vector>

namespace clrscope::capture {

// What /proc tells of one process.
struct Target {
    pid_t pid = 0;
    pid_t own_pid = 0; // as it sees itself, in its PID namespace
    pid_t parent = 0;
    uid_t user = 0;
    char state = '?';
    uint64_t start_ticks = 0;
    std::vector<std::string> arguments;

    // Nothing if there is no such process. The id of a thread gives its process.
    static std::optional<Target> find(pid_t pid);

    std::string proc_path(std::string_view name) const;
    // False for the process of another user, or one that has gained privileges.
    bool is_readable() const;
    bool is_alive() const;
    double age_in_seconds() const;
    std::string user_name() const;
    std::optional<std::string> variable(std::string_view name) const;
    FileRoot root() const;

    struct Mapping {
        std::string path;
        Address start = 0;
    };
    // The first mapping of a file with this name. Without a path if there is none.
    Mapping mapping_of(std::string_view name) const;
    std::string mapped_file(std::string_view name) const { return mapping_of(name).path; }
};

std::vector<pid_t> all_process_ids();
bool is_descendant_of_this_process(pid_t pid);

} // namespace clrscope::capture
