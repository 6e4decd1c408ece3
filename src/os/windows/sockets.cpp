// Named pipes take the place of sockets.

#include "os/sockets.h"

#include "base/bytes.h"
#include "base/windows/pipes.h"
#include "os/own_process.h"
#include "os/waiting.h"
#include "os/windows/system.h"
#include "support/error.h"
#include "support/text.h"

#include <thread>

namespace clrscope::os {

namespace {

Fd descriptor_of(OwnedHandle pipe) {
    return pipe ? descriptor_for(LongToHandle(pipe.release())) : Fd();
}

bool wait_for_client(const OwnedHandle& pipe) {
    return ConnectNamedPipe(pipe.handle(), nullptr) != 0 || GetLastError() == ERROR_PIPE_CONNECTED;
}

// Windows cannot wait for a client beside other things. So a thread does, and writes the descriptor
// of each into a pipe, until that has lost its reader.
Fd pass_on_clients(const std::string& path) {
    OwnedHandle first = make_private_pipe(path.c_str(), true, 0);
    if (!first) {
        set_errno();
        return {};
    }
    Pipe news;
    std::thread([path, pipe = std::move(first), to = std::move(news.writing)]() mutable {
        while (pipe) {
            const bool has_client = wait_for_client(pipe);
            Fd client =
                descriptor_of(std::exchange(pipe, make_private_pipe(path.c_str(), false, 0)));
            if (const int number = client.get(); has_client && client) {
                if (!write_all(to.get(), bytes_of_items(std::span(&number, 1)))) {
                    return;
                }
                client.release();
            }
        }
        // Its end would look like a client, again and again.
        to.release();
    }).detach();
    return std::move(news.reading);
}

Fd take_client(const Fd& news, Nanos deadline) {
    int number = -1;
    return wait_readable(news, deadline) &&
                   read(news.get(), &number, sizeof number) == sizeof number
               ? Fd(number)
               : Fd();
}

} // namespace

std::optional<Peer> peer_of_socket(const Fd& socket) {
    ULONG pid = 0;
    return GetNamedPipeClientProcessId(handle_of(socket.get()), &pid) != 0
               ? std::optional(Peer{static_cast<pid_t>(pid)})
               : std::nullopt;
}

// The few bytes of a client always find room.
void send_at_once(const Fd& socket, Bytes bytes) {
    DWORD done = 0;
    WriteFile(handle_of(socket.get()), bytes.data(), bytes.size(), &done, nullptr);
}

ssize_t receive_at_once(const Fd& socket, std::span<uint8_t> room, Fd&) {
    HANDLE pipe = handle_of(socket.get());
    DWORD size = 0;
    if (PeekNamedPipe(pipe, nullptr, 0, nullptr, &size, nullptr) != 0 && size == 0) {
        errno = EAGAIN;
        return -1;
    }
    return size != 0 && ReadFile(pipe, room.data(), std::min<size_t>(size, room.size()), &size,
                                 nullptr) != 0
               ? size
               : 0;
}

// The name of a pipe goes with its process.
bool can_reach_nameless_sockets(const Process&) {
    return false;
}

Fd connect_to_nameless_socket(const Process&, std::string_view) {
    return {};
}

void serve_once(const Process& process, const std::string& path, Nanos deadline,
                const std::function<void(const Fd&)>& serve) {
    const Fd news =
        pass_on_clients(path.starts_with(kPipeFolder) ? path : std::string(kPipeFolder) + path);
    // Other processes may use the same path. They would come again at once if it hung up.
    std::vector<Fd> callers;
    while (Fd caller = news ? take_client(news, deadline) : Fd()) {
        if (const auto peer = peer_of_socket(caller); peer && peer->pid == process.pid) {
            return serve(caller);
        }
        callers.push_back(std::move(caller));
    }
}

SocketFolder::SocketFolder(const Process& process) : process_(&process), path_(kPipeFolder) {}

std::string SocketFolder::own_path(std::string_view name) const {
    return path_ + std::string(name);
}

// A runtime's pipe is named by its id alone, so none is searched for.
std::vector<std::string> SocketFolder::names() const {
    return {};
}

Fd SocketFolder::connect(std::string_view name) const {
    OwnedHandle pipe = connect_to_pipe(own_path(name).c_str(), 0);
    return pipe && server_of_pipe(pipe.handle()) == process_->pid ? descriptor_of(std::move(pipe))
                                                                  : Fd();
}

void SocketFolder::remove_dead_sockets(std::string_view) const {}

Listener::Listener() {
    std::array<uint8_t, 8> random{};
    fill_with_random(random);
    address_ = fmt::format("{}clrscope-{}-{}", kPipeFolder, GetCurrentProcessId(), to_hex(random));
    socket_ = pass_on_clients(address_);
    if (!socket_) {
        fail("cannot make a pipe for the program to connect to: {}.", errno_text());
    }
}

Fd Listener::accept() const {
    return take_client(socket_, 0);
}

} // namespace clrscope::os
