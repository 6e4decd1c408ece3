#include "agent/control_socket.h"

#include "agent/agent.h"
#include "agent/own_thread.h"
#include "base/unix_socket.h"

#include <cerrno>

namespace clrscope::agent {
namespace {

struct Listener {
    Mutex mutex;
    sockaddr_un address{};
    int socket = -1;
    int pid = 0;
};

constinit Listener g_listener;

// Anyone can take the name of a launcher that has gone.
bool is_own_user_or_root(const Fd& socket) {
    const auto peer = peer_of(socket);
    return peer && (peer->uid == 0 || peer->uid == geteuid());
}

void accept_until_shut_down(void* socket) {
    const Fd listening(static_cast<int>(address_of(socket)));
    while (true) {
        Fd client(accept4(listening.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (client) {
            Agent::get()->serve(std::move(client));
        } else if (errno == EINVAL || errno == EBADF || errno == ENOTSOCK) {
            return;
        } else {
            // Out of descriptors, most likely; the client stays in the backlog.
            const timespec pause = to_timespec(100 * kMillisecond);
            nanosleep(&pause, nullptr);
        }
    }
}

void retire(const Lock&) {
    if (g_listener.socket >= 0) {
        unlink(g_listener.address.sun_path);
        // Its thread wakes, and closes it.
        shutdown(std::exchange(g_listener.socket, -1), SHUT_RDWR);
    }
}

} // namespace

Fd connect_to_launcher() {
    const char* path = secure_getenv(wire::kLaunchSocketVariable);
    Fd socket = connect_unix(path != nullptr ? path : "");
    return socket && is_own_user_or_root(socket) ? std::move(socket) : Fd();
}

bool bind_control_socket(std::string_view path) {
    const auto address = unix_address(path);
    if (!address) {
        return false;
    }
    const Lock lock(g_listener.mutex);
    retire(lock);
    unlink(address->sun_path);
    Fd socket = listen_unix(*address);
    if (!socket) {
        return false;
    }
    g_listener.address = *address;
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
