#include "os/process.h"

#include "base/page_size.h"
#include "os/linux/proc.h"
#include "os/own_process.h"
#include "os/sockets.h"
#include "support/text.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>

#include <filesystem>
#include <thread>

namespace clrscope::os {
namespace {

constexpr uint64_t kKilobyte = 1024;

// A line such as NSpid has an id for each PID namespace, the innermost last.
pid_t innermost_id(const std::string& status, std::string_view label, pid_t outer) {
    const std::string_view ids = value_of(status, label);
    return ids.empty() ? outer : std::stoi(std::string(ids.substr(ids.rfind('\t') + 1)));
}

std::string first_name_in(const std::string& comm_path) {
    const std::string name = read_file(comm_path).value_or("");
    return name.substr(0, name.rfind('\n'));
}

} // namespace

std::optional<Process> Process::find(pid_t pid) {
    const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
    const auto users = split(value_of(status, "Uid:"), '\t');
    Process process;
    process.pid = static_cast<pid_t>(number_of(status, "Tgid:"));
    if (process.pid == 0 || users.size() < 2) {
        return std::nullopt;
    }
    process.own_pid = innermost_id(status, "NStgid:", process.pid);
    process.user = static_cast<uint32_t>(std::stoul(users[1]));

    // The fields follow the name, which may hold anything.
    const std::string stat = read_proc(process, "stat");
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    if (fields.size() <= 20) {
        return std::nullopt;
    }
    process.state = fields[1] == "T"   ? State::Stopped
                    : fields[1] == "t" ? State::StoppedByTracer
                    : fields[1] == "Z" ? State::Ended
                                       : State::Running;
    process.parent = std::stoi(fields[2]);
    process.start_ticks = std::stoull(fields[20]);
    process.arguments = split(read_proc(process, "cmdline"), '\0');
    return process;
}

Process Process::own() {
    return find(getpid()).value_or(Process());
}

bool Process::is_readable() const {
    return open_regular_file(proc_path(*this, "environ")) || errno != EACCES;
}

bool Process::is_alive() const {
    if (socket_only) {
        return connect_to_socket(socket_only->socket) || errno == EAGAIN;
    }
    const auto now = find(pid);
    return now && now->start_ticks == start_ticks && now->state != State::Ended;
}

bool Process::is_ours() const {
    return user == geteuid();
}

std::string Process::user_name() const {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> buffer{};
    getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found);
    return found != nullptr ? found->pw_name : std::to_string(user);
}

double Process::age_in_seconds() const {
    return to_seconds(read_clock(CLOCK_BOOTTIME)) -
           static_cast<double>(start_ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

uint64_t Process::resident_size() const {
    const auto pages = split(read_proc(*this, "statm"), ' ');
    return pages.size() > 1 ? std::stoull(pages[1]) * page_size() : 0;
}

MemoryUse Process::memory_use() const {
    const std::string status = read_proc(*this, "status");
    return {kKilobyte * number_of(status, "RssAnon:"), kKilobyte * number_of(status, "RssShmem:"),
            kKilobyte * number_of(status, "VmPTE:")};
}

Fd Process::open_memory() const {
    return FileRoot().open(proc_path(*this, "mem"), O_RDONLY);
}

std::vector<std::string> Process::environment() const {
    return split(read_proc(*this, "environ"), '\0');
}

std::optional<std::string> Process::variable(std::string_view name) const {
    if (socket_only) {
        const auto found = socket_only->variables.find(std::string(name));
        return found != socket_only->variables.end() ? std::optional(found->second) : std::nullopt;
    }
    const std::string start = fmt::format("{}=", name);
    for (const std::string& entry : environment()) {
        if (entry.starts_with(start)) {
            return entry.substr(start.size());
        }
    }
    return std::nullopt;
}

std::string Process::auxiliary_vector() const {
    return read_proc(*this, "auxv");
}

std::string Process::container_id() const {
    return container_in(read_proc(*this, "cgroup"));
}

// The kernel's first namespaces have fixed numbers.
bool Process::has_name_of_host() const {
    constexpr ino_t kFirstNamespace = 0xEFFF'FFFE;
    struct stat status{};
    return stat(proc_path(*this, "ns/uts").c_str(), &status) == 0 &&
           status.st_ino == kFirstNamespace;
}

// A container runtime names the group after the id, and an inner container comes later in the path.
// Fargate has the id of the task, and then a number for each container.
std::string container_in(std::string_view groups) {
    constexpr size_t kDigits = 64, kShown = 12, kDigitsOfTask = 32;
    std::string found;
    for (size_t at = 0; at < groups.size() && (found.empty() || groups[at - 1] != '\n');) {
        const size_t end =
            std::min(groups.find_first_not_of("0123456789abcdef", at), groups.size());
        if (end - at == kDigits) {
            found = groups.substr(at, kShown);
        } else if (end - at == kDigitsOfTask && groups.substr(end).starts_with('-')) {
            found = groups.substr(at, groups.find_first_not_of("0123456789", end + 1) - at);
        }
        at = end + 1;
    }
    return found;
}

std::vector<pid_t> Process::thread_ids() const {
    std::vector<pid_t> ids = numbered_entries(proc_path(*this, "task"));
    // The first thread comes first, also after the ids have wrapped around.
    std::ranges::rotate(ids, std::ranges::lower_bound(ids, pid));
    return ids;
}

std::string Process::thread_name(pid_t tid) const {
    return first_name_in(proc_path(*this, fmt::format("task/{}/comm", tid)));
}

pid_t Process::own_thread_id(pid_t tid) const {
    return innermost_id(read_proc(*this, fmt::format("task/{}/status", tid)), "NSpid:", tid);
}

std::string Process::executable_path() const {
    return OwnPaths(*this)(link_text(proc_path(*this, "exe")));
}

Fd Process::open_executable() const {
    return open_regular_file(proc_path(*this, "exe"));
}

std::string Process::working_folder() const {
    return OwnPaths(*this)(link_text(proc_path(*this, "cwd")));
}

FileRoot Process::root() const {
    return FileRoot(root_path());
}

std::string Process::root_path() const {
    return proc_path(*this, "root");
}

bool Process::sees_same_file(const std::string& path) const {
    std::error_code error;
    const Fd theirs = socket_only ? Fd() : root().open(path, O_PATH);
    return theirs && std::filesystem::equivalent(path, path_through(theirs), error);
}

Fd Process::lock(Nanos deadline) const {
    const std::string path = socket_only
                                 ? std::filesystem::path(socket_only->socket).parent_path().string()
                                 : proc_path(*this, "");
    Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    while (flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           monotonic_now() < deadline) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    return folder;
}

std::vector<pid_t> all_process_ids() {
    return numbered_entries("/proc");
}

bool is_descendant_of_this_process(pid_t pid) {
    auto process = Process::find(pid);
    while (process && process->parent != getpid()) {
        process = Process::find(process->parent);
    }
    return process.has_value();
}

pid_t tracer_of(pid_t tid) {
    return static_cast<pid_t>(
        number_of(read_file(fmt::format("/proc/{}/status", tid)).value_or(""), "TracerPid:"));
}

// Linux samples without suspending.
void resume_last_thread(const Process&) {}

std::string process_name(pid_t pid) {
    return first_name_in(fmt::format("/proc/{}/comm", pid));
}

std::string process_label(pid_t pid) {
    const auto process = Process::find(pid);
    return fmt::format("{} (pid {})", process_name(pid), process ? process->pid : pid);
}

} // namespace clrscope::os
