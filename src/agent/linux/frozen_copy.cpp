// Other threads held locks as the process forked, so only system calls are safe here.

#include "agent/linux/frozen_copy.h"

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

#include "base/fd.h"
#include "base/system_calls.h"
#include <charconv>
#include <csignal>

namespace clrscope::agent {
namespace {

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

struct Mapping {
    Address start = 0;
    size_t size = 0;
    std::string_view rest; // of its line in /proc/self/maps, from the permissions on
};

// False if `visit` returns false, or the list cannot be read.
bool for_each_mapping(bool (*visit)(const Mapping&)) {
    const Fd maps(open("/proc/self/maps", O_RDONLY));
    std::array<char, 32'768> buffer{};
    size_t kept = 0;
    ssize_t got = 0;
    while ((got = read(maps.get(), &buffer[kept], buffer.size() - kept)) > 0) {
        std::string_view text(buffer.data(), kept + static_cast<size_t>(got));
        for (size_t length = 0; (length = text.find('\n')) != std::string_view::npos;) {
            const char* last = text.begin() + length;
            Address start = 0;
            Address end = 0;
            const char* dash = std::from_chars(text.begin(), last, start, 16).ptr;
            const char* space = std::from_chars(dash + 1, last, end, 16).ptr;
            if (space < last && !visit({start, end - start, {space + 1, last}})) {
                return false;
            }
            text.remove_prefix(length + 1);
        }
        kept = text.size() < buffer.size() ? text.size() : 0;
        std::memmove(buffer.data(), text.data(), kept);
    }
    return got == 0;
}

bool unshare_if_runtime_memory(const Mapping& mapping) {
    const auto [start, size, rest] = mapping;
    if (!rest.starts_with('r') || rest.find("/memfd:doublemapper") == std::string_view::npos) {
        return true;
    }
    void* copy = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return copy != MAP_FAILED &&
           mremap(std::memcpy(copy, pointer_to(start), size), size, size,
                  MREMAP_MAYMOVE | MREMAP_FIXED, pointer_to(start)) != MAP_FAILED;
}

// The OOM killer passes over a process that is exiting, although its pages are freed only then, or
// later by a client that is in the middle of a read. It would kill the program instead.
bool free_if_anonymous(const Mapping& mapping) {
    const bool is_own_stack = address_of(&mapping) - mapping.start < mapping.size;
    if (!is_own_stack && mapping.rest.find('/') == std::string_view::npos) {
        madvise(pointer_to(mapping.start), mapping.size, MADV_DONTNEED);
    }
    return true;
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
    if (getppid() == parent && for_each_mapping(unshare_if_runtime_memory) && send_memory(client) &&
        write(to_parent, "", 1) == 1) {
        pollfd watched{client, POLLRDHUP, 0};
        // The client learns from the closed socket that what it reads from now on is not valid.
        if (poll(&watched, 1, -1) == 1) {
            for_each_mapping(free_if_anonymous);
        }
    }
    _exit(0);
}

} // namespace clrscope::agent
