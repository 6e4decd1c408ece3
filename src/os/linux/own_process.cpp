#include "os/own_process.h"

#include "base/bytes.h"
#include "os/linux/proc.h"
#include "support/environment.h"
#include "support/messages.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/random.h>

#include <array>
#include <filesystem>

namespace clrscope::os {

std::string own_folder() {
    return std::filesystem::path(link_text(own_executable())).parent_path();
}

std::string own_executable() {
    return "/proc/self/exe";
}

std::string host_name() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

std::string cache_folder(const std::string& name) {
    const std::string cache = own_variable("XDG_CACHE_HOME").value_or("");
    return (cache.starts_with('/') ? cache : own_variable("HOME").value_or(".") + "/.cache") +
           "/clrscope/" + name;
}

bool fill_with_random(std::span<uint8_t> bytes) {
    return getrandom(bytes.data(), bytes.size(), 0) == static_cast<ssize_t>(bytes.size());
}

uint64_t own_anonymous_memory() {
    return 1024 * number_of(read_file("/proc/self/status").value_or(""), "RssAnon:");
}

void offer_to_be_killed_first() {
    const Fd score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
    write_all(score.get(), bytes_of("1000"));
}

// An arena for each thread would keep what each has needed at its peak.
void limit_allocator_arenas() {
    mallopt(M_ARENA_MAX, 2); // NOLINT(concurrency-mt-unsafe): there is one thread yet
}

void release_free_memory() {
    malloc_trim(0);
}

void exit_with_note(std::string_view text) {
    if (pollfd stream{STDERR_FILENO, POLLOUT, 0}; poll(&stream, 1, 0) == 1) {
        const std::string line = note_line(text);
        static_cast<void>(write(STDERR_FILENO, line.data(), line.size()) > 0);
    }
    _exit(1);
}

} // namespace clrscope::os
