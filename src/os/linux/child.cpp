#include "os/child.h"

#include "os/waiting.h"
#include "support/environment.h"
#include "support/error.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

namespace clrscope::os {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& text : strings) {
        pointers.push_back(text.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

std::vector<std::string> environment_with(const Variables& ours) {
    std::vector<std::string> entries;
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
        if (!ours.contains(std::string(*entry, std::strcspn(*entry, "=")))) {
            entries.emplace_back(*entry);
        }
    }
    for (const auto& [name, value] : ours) {
        entries.push_back(fmt::format("{}={}", name, value));
    }
    return entries;
}

// Returns an error number.
int spawn(pid_t& pid, std::vector<std::string> command, const Variables& variables,
          const sigset_t& mask, int flags = 0, const posix_spawn_file_actions_t* files = nullptr) {
    std::vector<std::string> entries = environment_with(variables);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | flags));
    const int error = posix_spawnp(&pid, command[0].c_str(), files, &attributes,
                                   pointers_to(command).data(), pointers_to(entries).data());
    posix_spawnattr_destroy(&attributes);
    return error;
}

pid_t start(const std::vector<std::string>& command, const Variables& variables,
            const sigset_t& mask) {
    pid_t pid = 0;
    if (const int error = spawn(pid, command, variables, mask); error != 0) {
        reject_command(command[0], error);
    }
    return pid;
}

int exit_status_in(int status) {
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

} // namespace

CapturedChild::CapturedChild(const std::vector<std::string>& command)
    : output_(memory_file("output")), messages_(memory_file("messages")) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, output_.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, messages_.get(), STDERR_FILENO);
    const int error = output_ && messages_ ? spawn(pid_, command, {}, {}, 0, &files) : EMFILE;
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) {
        fail("cannot start {}: {}. Check the limits on processes and files.", command[0],
             errno_text(error));
    }
}

CapturedChild::~CapturedChild() {
    if (!status_) {
        ask_to_end();
        waitpid(pid_, nullptr, 0);
    }
}

std::optional<int> CapturedChild::status() {
    if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
        status_ = exit_status_in(status);
    }
    return status_;
}

void CapturedChild::ask_to_end() const {
    if (!status_) {
        kill(pid_, SIGTERM);
    }
}

BackgroundChild::BackgroundChild(const std::vector<std::string>& command)
    : pid_(start(command, {}, {})) {}

bool BackgroundChild::has_ended() const {
    return waitpid(pid_, nullptr, WNOHANG) != 0;
}

void BackgroundChild::wait() const {
    waitpid(pid_, nullptr, 0);
}

Child::Child(const std::vector<std::string>& command, const Variables& variables,
             const Signals& signals)
    : pid_(start(command, variables, signals.mask_before())), signals_(&signals) {}

void Child::handle_signals() {
    while (const auto signal = signals_->take()) {
        // What the terminal sends, it sends to the program too. A hang-up may reach only us.
        if (signal->number != SIGCHLD && (!signal->is_from_terminal || signal->number == SIGHUP)) {
            kill(pid_, signal->number);
        }
    }
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) == pid_) {
        status_ = exit_status_in(status);
    }
}

// Just before it aborts, the runtime gives the sampling signal its first disposition back. A sample
// in that instant must not kill the program in place of SIGABRT.
void ignore_sampling_signal() {
    static_cast<void>(std::signal(SIGRTMIN, SIG_IGN));
}

bool open_browser(const std::string& address, const Signals& signals) {
    std::string program = own_variable("BROWSER").value_or("");
    if (program.empty()) {
        // Without a desktop xdg-open would start a text browser on our terminal.
        if (own_variable("DISPLAY").value_or("").empty() &&
            own_variable("WAYLAND_DISPLAY").value_or("").empty()) {
            return false;
        }
        program = "xdg-open";
    }
    // It must outlive a Ctrl-C, and hold none of our descriptors.
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
    }
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    pid_t pid = 0;
    const int error =
        spawn(pid, {program, address}, {}, signals.mask_before(), POSIX_SPAWN_SETSID, &files);
    posix_spawn_file_actions_destroy(&files);
    return error == 0;
}

} // namespace clrscope::os
