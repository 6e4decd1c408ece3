#pragma once

// Local sockets, by which clrscope reaches a runtime and its agents.

#include "os/process.h"

#include <functional>

namespace clrscope::os {

struct Peer {
    pid_t pid = 0; // zero in another PID namespace
    uint32_t user = 0;
};

// Nothing unless it is connected.
std::optional<Peer> peer_of_socket(const Fd& socket);
// However long its path is. Empty on failure.
Fd connect_to_socket(const std::string& path);
// Never waits. A peer that has gone shows on the next read.
void send_at_once(const Fd& socket, Bytes bytes);
// As `recv` that never waits. `descriptor` changes only if one has come along.
ssize_t receive_at_once(const Fd& socket, std::span<uint8_t> room, Fd& descriptor);
// Both ends then read its end.
void shut_down(const Fd& socket);

// Whether a socket that the process listens on can be reached after its name has been removed.
bool can_reach_nameless_sockets(const Process& process);
Fd connect_to_nameless_socket(const Process& process, std::string_view former_name);

// Listens at a path that the process connects to, unless another program does, and calls `serve`
// for that process's connection.
void serve_once(const Process& process, const std::string& path, Nanos deadline,
                const std::function<void(const Fd&)>& serve);

// The temporary folder of a process, which holds its sockets, reached from outside its namespaces.
class SocketFolder {
public:
    // For the path of a socket.
    static constexpr size_t kLongestPath = 107;

    explicit SocketFolder(const Process& process);

    const Process& process() const { return *process_; }
    const Fd& fd() const { return folder_; }
    // As the process itself would write it.
    std::string own_path(std::string_view name) const;
    std::vector<std::string> names() const;
    // Empty unless it is the process that listens there.
    Fd connect(std::string_view name) const;
    void remove_dead_sockets(std::string_view prefix) const;

    // A new file that every user can read. False, with errno set, on failure.
    bool add_file(const std::string& name, Bytes contents) const;
    Fd open_file(const std::string& name) const;
    void remove_file(const std::string& name) const;
    // With errno set if it is not.
    bool is_writable() const;
    bool forbids_execution() const;

private:
    const Process* process_;
    std::string path_;
    Fd folder_;
};

// A socket for the descendants of this process.
class Listener {
public:
    Listener();

    const std::string& address() const { return address_; }
    const Fd& fd() const { return socket_; }
    // Empty if none is waiting, or if it comes from a stranger.
    Fd accept() const;

private:
    std::string address_;
    Fd socket_;
};

} // namespace clrscope::os
