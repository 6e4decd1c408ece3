#pragma once

#include "support/files.h"

#include <sys/types.h>

#include <map>
#include <memory>
#include <vector>

namespace clrscope::capture {

using Variables = std::map<std::string, std::string>;

// Of a process that /proc does not show, as from a sidecar that shares only a volume with it.
struct Distant {
    std::string socket; // our path of its diagnostics socket
    pid_t peer = 0;     // zero in another PID namespace
    Variables variables;
};

// What /proc tells of one process, or else what it tells itself.
struct Target {
    pid_t pid = 0;
    pid_t own_pid = 0; // as it sees itself, in its PID namespace
    pid_t parent = 0;
    uid_t user = 0;
    char state = '?';
    uint64_t start_ticks = 0;
    std::vector<std::string> arguments;
    std::shared_ptr<const Distant> distant;

    // Nothing if there is no such process. The id of a thread gives its process.
    static std::optional<Target> find(pid_t pid);

    std::string proc_path(std::string_view name) const;
    // False for the process of another user, or one that has gained privileges.
    bool is_readable() const;
    bool is_alive() const;
    double age_in_seconds() const;
    uint64_t resident_size() const;
    std::string user_name() const;
    std::optional<std::string> variable(std::string_view name) const;
    FileRoot root() const;
    // What it would open by this path, which may be relative.
    Fd open(const std::string& path, int flags) const;

    struct Mapping {
        std::string path;
        Address start = 0;
    };
    // The first mapping of the start of a file with this name. Without a path if there is none.
    Mapping mapping_of(std::string_view name) const;
    std::string mapped_file(std::string_view name) const { return mapping_of(name).path; }
    // Without its folder.
    std::string mapped_file_starting(std::string_view start) const;
};

// The values of one line of /proc/PID/status.
std::vector<std::string> status_values(const std::string& status, std::string_view label);

// To a Unix socket, however long its path is.
Fd connect_through_folder(const std::string& path);

std::vector<pid_t> all_process_ids();
bool is_descendant_of_this_process(pid_t pid);

} // namespace clrscope::capture
