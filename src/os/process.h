#pragma once

#include "base/clock.h"
#include "os/files.h"

#include <sys/types.h>

#include <map>
#include <memory>
#include <vector>

namespace clrscope::os {

using Variables = std::map<std::string, std::string>;

// What is known of a process that the system does not show to us, as in a sidecar that shares only
// a volume with it.
struct SocketOnly {
    std::string socket; // our path of its diagnostics socket
    pid_t peer = 0;     // zero in another PID namespace
    Variables variables;
};

struct MemoryUse {
    uint64_t anonymous = 0;
    uint64_t shared = 0;
    uint64_t page_tables = 0;
};

// What the system tells of one process, or else what it tells itself.
struct Process {
    enum class State : uint8_t { Running, Stopped, StoppedByTracer, Ended };

    pid_t pid = 0;
    pid_t own_pid = 0; // as it sees itself, in its PID namespace
    pid_t parent = 0;
    uint32_t user = 0;
    State state = State::Running;
    uint64_t start_ticks = 0;
    bool is_of_other_processor = false; // only Windows tells
    std::vector<std::string> arguments;
    std::shared_ptr<const SocketOnly> socket_only;

    // Nothing if there is no such process. The id of a thread gives its process.
    static std::optional<Process> find(pid_t pid);
    // clrscope itself. Blank if the system does not show it.
    static Process own();

    // False for the process of another user, or one that has gained privileges.
    bool is_readable() const;
    bool is_alive() const;
    bool is_ours() const;
    std::string user_name() const;
    double age_in_seconds() const;
    uint64_t resident_size() const;
    MemoryUse memory_use() const;
    // Empty, with errno set, without the right to read it.
    Fd open_memory() const;

    // As it was started: NAME=VALUE.
    std::vector<std::string> environment() const;
    std::optional<std::string> variable(std::string_view name) const;
    // What the kernel gave the program as it started, which a core file holds.
    std::string auxiliary_vector() const;
    // In its short form. Empty outside a container.
    std::string container_id() const;
    // False if its container has a host name of its own, or that cannot be told.
    bool has_name_of_host() const;

    std::vector<pid_t> thread_ids() const;
    std::string thread_name(pid_t tid) const;
    // As the process knows it.
    pid_t own_thread_id(pid_t tid) const;

    std::string executable_path() const;
    Fd open_executable() const;
    std::string working_folder() const;
    FileRoot root() const;
    // Our path of its root folder.
    std::string root_path() const;
    // Whether an absolute path leads it to the file that it leads us to.
    bool sees_same_file(const std::string& path) const;
    // Waits until no other clrscope holds this lock on the process, or until the deadline.
    Fd lock(Nanos deadline) const;
};

// From the list of a process's control groups.
std::string container_in(std::string_view groups);

std::vector<pid_t> all_process_ids();
bool is_descendant_of_this_process(pid_t pid);
// Of a thread. Zero if nothing traces it.
pid_t tracer_of(pid_t tid);
// When a Windows process exits, its other threads are ended first. If that meets the sampler's
// thread just as it has suspended the exiting one, nothing in the process can resume that.
void resume_last_thread(const Process& process);
std::string process_name(pid_t pid);
// As in "gdb (pid 12)".
std::string process_label(pid_t pid);

} // namespace clrscope::os
