#include "agent/control_socket.h"

#include "agent/agent.h"
#include "agent/system/own_thread.h"
#include "base/short_text.h"
#include "base/sync.h"
#include "base/unix_socket.h"

#include <fcntl.h>

#include <cerrno>

namespace clrscope::agent {
namespace {

struct Listener {
    Mutex mutex;
    clr::Path name;
    int nameless_file = -1;
    int socket = -1;
    int pid = 0;
};

constinit Listener g_listener;

// Anyone can take the name of a launcher that has gone.
bool is_own_user_or_root(const Fd& socket) {
    const auto peer = peer_of(socket);
    return peer && (peer->uid == 0 || peer->uid == geteuid());
}

// If the program has closed its stdout, what it prints must not get into the recording.
Fd above_standard_streams(Fd socket) {
    return socket && socket.get() <= STDERR_FILENO
               ? Fd(fcntl(socket.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1))
               : std::move(socket);
}

// The address of a socket has room for 107 bytes.
Fd listen_at(const clr::Path& path) {
    if (const auto address = unix_address(path.view())) {
        return listen_unix(*address);
    }
    const std::string_view name = base_name(path.view());
    clr::Path text;
    const Fd folder(open(text.append({path.c_str(), path.view().size() - name.size()}).c_str(),
                         O_PATH | O_DIRECTORY | O_CLOEXEC));
    ShortText<255> through;
    through.append("/proc/self/fd/").append_number(static_cast<uint64_t>(folder.get()));
    const auto address = unix_address(through.append("/").append(name).view());
    return folder && address ? listen_unix(*address) : Fd();
}

void accept_until_shut_down(void* socket) {
    const Fd listening(static_cast<int>(address_of(socket)));
    while (true) {
        Fd client(accept4(listening.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (client) {
            Agent::get()->serve(above_standard_streams(std::move(client)));
        } else if (errno == EINVAL || errno == EBADF || errno == ENOTSOCK) {
            return;
        } else {
            // Out of descriptors, most likely; the client stays in the backlog.
            sleep_for(100 * kMillisecond);
        }
    }
}

void retire(const Lock&) {
    if (g_listener.socket >= 0) {
        if (g_listener.nameless_file >= 0) {
            close(std::exchange(g_listener.nameless_file, -1));
        } else {
            unlink(g_listener.name.c_str());
        }
        // Its thread wakes, and closes it.
        shutdown(std::exchange(g_listener.socket, -1), SHUT_RDWR);
    }
}

} // namespace

Fd connect_to_launcher() {
    const char* path = secure_getenv(wire::kLaunchSocketVariable);
    Fd socket = connect_unix(path != nullptr ? path : "");
    return socket && is_own_user_or_root(socket) ? above_standard_streams(std::move(socket)) : Fd();
}

bool bind_control_socket(std::string_view request) {
    if (request.empty()) {
        return false;
    }
    const auto naming = static_cast<wire::SocketNaming>(request.front());
    request.remove_prefix(1);
    clr::Path path;
    path.append(request);
    const Lock lock(g_listener.mutex);
    retire(lock);
    unlink(path.c_str());
    Fd socket = listen_at(path);
    if (!socket) {
        return false;
    }
    g_listener.name = path;
    if (naming == wire::SocketNaming::Nameless) {
        g_listener.nameless_file = open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC);
        unlink(path.c_str());
    }
    g_listener.socket = socket.release();
    g_listener.pid = getpid();
    return true;
}

void accept_clients() {
    const Lock lock(g_listener.mutex);
    const int socket = g_listener.socket;
    if (socket >= 0 &&
        !start_own_thread<accept_until_shut_down>(pointer_to(static_cast<Address>(socket)))) {
        retire(lock);
        close(socket);
    }
}

void remove_control_socket() {
    // A forked child must leave its parent's socket alone.
    if (g_listener.pid == getpid()) {
        retire(Lock(g_listener.mutex));
    }
}

} // namespace clrscope::agent
