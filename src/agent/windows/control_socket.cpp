#include "agent/control_socket.h"

#include "agent/agent.h"
#include "agent/system/own_thread.h"
#include "base/windows/api.h"
#include "base/windows/pipes.h"

namespace clrscope::agent {

namespace {

// One thread serves it for as long as the process lives. A pipe leaves no name behind.
struct Listener {
    Mutex mutex;
    ShortText<255> path;
    int first = 0; // the instance that no thread has taken yet
    bool is_served = false;
};

constinit Listener g_listener;

bool wait_for_client(const OwnedHandle& pipe) {
    const OwnedHandle event(CreateEventW(nullptr, TRUE, FALSE, nullptr));
    OVERLAPPED state{};
    state.hEvent = event.handle();
    DWORD unused = 0;
    return event && (ConnectNamedPipe(pipe.handle(), &state) != 0 ||
                     GetLastError() == ERROR_PIPE_CONNECTED ||
                     (GetLastError() == ERROR_IO_PENDING &&
                      GetOverlappedResult(pipe.handle(), &state, &unused, TRUE) != 0));
}

// There is an instance at all times, so no other process can take the name.
void serve_clients(void*) {
    for (OwnedHandle pipe(g_listener.first);;) {
        const bool has_client = wait_for_client(pipe);
        OwnedHandle next;
        while (!(next = make_private_pipe(g_listener.path.c_str(), false, FILE_FLAG_OVERLAPPED))) {
            sleep_for(100 * kMillisecond);
        }
        std::swap(pipe, next);
        if (has_client) {
            Agent::get()->serve(std::move(next));
        } else {
            sleep_for(10 * kMillisecond);
        }
    }
}

} // namespace

Endpoint connect_to_launcher() {
    std::array<char, 256> path{};
    GetEnvironmentVariableA(wire::kLaunchSocketVariable, path.data(), path.size());
    OwnedHandle pipe = connect_to_pipe(path.data(), FILE_FLAG_OVERLAPPED);
    // Anyone can take the name of a launcher that has gone.
    return pipe && is_of_own_user(server_of_pipe(pipe.handle())) ? std::move(pipe) : OwnedHandle();
}

bool bind_control_socket(std::string_view request) {
    request.remove_prefix(std::min<size_t>(request.size(), sizeof(wire::SocketNaming)));
    const Lock lock(g_listener.mutex);
    if (g_listener.first == 0) {
        g_listener.path.clear();
        OwnedHandle pipe =
            make_private_pipe(g_listener.path.append(request).c_str(), true, FILE_FLAG_OVERLAPPED);
        g_listener.first = pipe ? pipe.release() : 0;
    }
    return g_listener.first != 0 && g_listener.path.view() == request;
}

void accept_clients() {
    const Lock lock(g_listener.mutex);
    g_listener.is_served =
        g_listener.is_served || (g_listener.first != 0 && start_own_thread<serve_clients>(nullptr));
}

void remove_control_socket() {
    if (has_lost_own_threads()) {
        return;
    }
    if (const Lock lock(g_listener.mutex); !g_listener.is_served) {
        const OwnedHandle unused(std::exchange(g_listener.first, 0));
    }
}

} // namespace clrscope::agent
