#include "serve/browser.h"

#include "support/environment.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace clrscope::serve {

bool open_browser(const std::string& address, const sigset_t& mask) {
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
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
    }
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    std::string argument = address;
    std::array<char*, 3> words{program.data(), argument.data(), nullptr};
    pid_t pid = 0;
    const int error = posix_spawnp(&pid, words[0], &files, &attributes, words.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error == 0;
}

} // namespace clrscope::serve
