#include "agent/linux/file_hooks.h"

#include "agent/agent.h"
#include "agent/linux/import_tables.h"

#include <fcntl.h>
#include <sys/uio.h>

#include <cerrno>

namespace clrscope::agent::file_hooks {
namespace {

using wire::Io;

constinit Mutex g_changing;
constinit int g_users = 0;
constinit Address g_runtime_address = 0;
constinit uint64_t g_loads_seen = 0;
constinit std::atomic<bool> g_is_spread{false};

template <class Call> auto timed(Io io, int file, const char* path, const Call& call) {
    const Nanos start = monotonic_now();
    const auto result = call();
    // The class library tries an interrupted call again, and finds out by one that it cannot seek.
    if (result >= 0 || (errno != EINTR && errno != ESPIPE)) {
        Agent::get()->notify(
            FileCall{io, file, path, start, elapsed(start, monotonic_now()), result < 0});
    }
    return result;
}

// The last argument is optional, and comes in the same register either way.
int hooked_open(const char* path, int flags, mode_t mode) {
    return timed(Io::OpenFile, -1, path, [&] { return open(path, flags, mode); });
}

ssize_t hooked_pread(int file, void* data, size_t size, off_t offset) {
    return timed(Io::Read, file, nullptr, [&] { return pread(file, data, size, offset); });
}

ssize_t hooked_preadv(int file, const iovec* parts, int count, off_t offset) {
    return timed(Io::Read, file, nullptr, [&] { return preadv(file, parts, count, offset); });
}

ssize_t hooked_pwrite(int file, const void* data, size_t size, off_t offset) {
    return timed(Io::Write, file, nullptr, [&] { return pwrite(file, data, size, offset); });
}

ssize_t hooked_pwritev(int file, const iovec* parts, int count, off_t offset) {
    return timed(Io::Write, file, nullptr, [&] { return pwritev(file, parts, count, offset); });
}

int hooked_fsync(int file) {
    return timed(Io::Flush, file, nullptr, [&] { return fsync(file); });
}

// Returns the number of entries that were changed.
size_t redirect(const Lock&, Direction direction) {
    constexpr uint8_t kScope = Redirection::ClassLibrary;
    return redirect_imports(std::array{redirection("open", open, hooked_open, kScope),
                                       redirection("open64", open, hooked_open, kScope),
                                       redirection("pread", pread, hooked_pread, kScope),
                                       redirection("pread64", pread, hooked_pread, kScope),
                                       redirection("preadv", preadv, hooked_preadv, kScope),
                                       redirection("preadv64", preadv, hooked_preadv, kScope),
                                       redirection("pwrite", pwrite, hooked_pwrite, kScope),
                                       redirection("pwrite64", pwrite, hooked_pwrite, kScope),
                                       redirection("pwritev", pwritev, hooked_pwritev, kScope),
                                       redirection("pwritev64", pwritev, hooked_pwritev, kScope),
                                       redirection("fsync", fsync, hooked_fsync, kScope)},
                            direction, g_runtime_address);
}

} // namespace

void add_listener(Address in_runtime) {
    {
        const Lock lock(g_changing);
        g_runtime_address = in_runtime;
        ++g_users;
    }
    spread();
}

void remove_listener(bool restore_imports) {
    const Lock lock(g_changing);
    if (--g_users == 0 && restore_imports) {
        redirect(lock, Direction::Back);
        g_is_spread = false;
        g_loads_seen = 0;
    }
}

void spread() {
    if (g_is_spread) {
        return;
    }
    const Lock lock(g_changing);
    if (const uint64_t loads = library_loads();
        g_users != 0 && !g_is_spread && std::exchange(g_loads_seen, loads) != loads) {
        g_is_spread = redirect(lock, Direction::ToHooks) != 0;
    }
}

} // namespace clrscope::agent::file_hooks
