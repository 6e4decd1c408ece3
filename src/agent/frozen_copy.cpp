// Other threads held locks as the process forked, so only system calls are safe here.

#include "agent/frozen_copy.h"

#include "base/unix_socket.h"
#include "wire/protocol.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <charconv>
#include <csignal>

namespace clrscope::agent {
namespace {

void close_between(unsigned first, unsigned end) {
    if (first >= end || syscall(SYS_close_range, first, end - 1, 0U) == 0) {
        return;
    }
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    for (unsigned fd = first; fd < std::min<rlim_t>(end, limit.rlim_cur); ++fd) {
        close(static_cast<int>(fd));
    }
}

// A connection that the program closes would otherwise stay open.
void close_all_but(int one, int other) {
    const auto low = static_cast<unsigned>(std::min(one, other));
    const auto high = static_cast<unsigned>(std::max(one, other));
    close_between(0, low);
    close_between(low + 1, high);
    close_between(high + 1, UINT32_MAX);
}

void become_expendable() {
    prctl(PR_SET_NAME, "clrscope-copy");
    // Of all limits only this one also keeps a core from being piped to a collector.
    const rlimit no_core{1, 1};
    setrlimit(RLIMIT_CORE, &no_core);
    constexpr std::string_view kFirstToBeKilled = "1000";
    const int score = open("/proc/self/oom_score_adj", O_WRONLY);
    [[maybe_unused]] const ssize_t written =
        write(score, kFirstToBeKilled.data(), kFirstToBeKilled.size());
    close(score);
}

// `line` is one of /proc/self/maps.
bool unshare_mapping(std::string_view line) {
    Address start = 0;
    Address end = 0;
    const char* dash = std::from_chars(line.begin(), line.end(), start, 16).ptr;
    if (line.find("/memfd:doublemapper") == std::string_view::npos) {
        return true;
    }
    const char* space = std::from_chars(dash + 1, line.end(), end, 16).ptr;
    if (space[1] != 'r') {
        return true;
    }
    const size_t size = end - start;
    void* copy = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return copy != MAP_FAILED &&
           mremap(std::memcpy(copy, pointer_to(start), size), size, size,
                  MREMAP_MAYMOVE | MREMAP_FIXED, pointer_to(start)) != MAP_FAILED;
}

bool unshare_runtime_memory() {
    const int maps = open("/proc/self/maps", O_RDONLY);
    std::array<char, 32'768> buffer{};
    size_t kept = 0;
    ssize_t got = 0;
    while ((got = read(maps, &buffer[kept], buffer.size() - kept)) > 0) {
        std::string_view text(buffer.data(), kept + static_cast<size_t>(got));
        for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
            if (!unshare_mapping({text.begin(), text.begin() + end})) {
                return false;
            }
            text.remove_prefix(end + 1);
        }
        kept = text.size() < buffer.size() ? text.size() : 0;
        std::memmove(buffer.data(), text.data(), kept);
    }
    close(maps);
    return got == 0;
}

// With this the client needs neither the copy's id nor the right to trace it.
bool send_memory(int client) {
    const int memory = open("/proc/self/mem", O_RDONLY);
    std::array<uint8_t, 5> bytes{1, 0, 0, 0, static_cast<uint8_t>(wire::Type::Copy)};
    return send_with_descriptor(client, bytes, memory);
}

} // namespace

void be_frozen_copy(pid_t parent, int client, int to_parent) {
    close_all_but(client, to_parent);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    become_expendable();
    if (getppid() == parent && unshare_runtime_memory() && send_memory(client) &&
        write(to_parent, "", 1) == 1) {
        pollfd watched{client, POLLRDHUP, 0};
        poll(&watched, 1, -1);
    }
    _exit(0);
}

} // namespace clrscope::agent
