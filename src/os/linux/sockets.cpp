#include "os/sockets.h"

#include "base/unix_socket.h"
#include "os/linux/proc.h"
#include "os/waiting.h"
#include "support/error.h"
#include "support/text.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <filesystem>
#include <random>

namespace clrscope::os {
namespace {

static_assert(SocketFolder::kLongestPath == sizeof(sockaddr_un::sun_path) - 1);

Fd only_if_to(pid_t pid, Fd socket) {
    const auto peer = peer_of(socket);
    return peer && peer->pid == pid ? std::move(socket) : Fd();
}

} // namespace

std::optional<Peer> peer_of_socket(const Fd& socket) {
    const auto peer = peer_of(socket);
    return peer ? std::optional(Peer{peer->pid, peer->uid}) : std::nullopt;
}

Fd connect_to_socket(const std::string& path) {
    const std::filesystem::path whole = std::filesystem::path(".") / path;
    const Fd folder = FileRoot().open(whole.parent_path(), O_PATH | O_DIRECTORY);
    return connect_unix(fmt::format("{}/{}", path_through(folder), whole.filename().string()));
}

void send_at_once(const Fd& socket, Bytes bytes) {
    send(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

ssize_t receive_at_once(const Fd& socket, std::span<uint8_t> room, Fd& descriptor) {
    return receive_with_descriptor(socket.get(), room, descriptor);
}

void shut_down(const Fd& socket) {
    shutdown(socket.get(), SHUT_RDWR);
}

bool can_reach_nameless_sockets(const Process& process) {
    std::error_code error;
    return std::filesystem::directory_iterator(proc_path(process, "fd"), error) !=
           std::filesystem::directory_iterator();
}

Fd connect_to_nameless_socket(const Process& process, std::string_view former_name) {
    const std::string folder = proc_path(process, "fd/");
    for (const std::string& number : names_in(folder)) {
        if (contains(link_text(folder + number), former_name)) {
            if (Fd socket = only_if_to(process.pid, connect_unix(folder + number))) {
                return socket;
            }
        }
    }
    return {};
}

void serve_once(const Process& process, const std::string& path, Nanos deadline,
                const std::function<void(const Fd&)>& serve) {
    const Fd folder = open_folder(process, std::filesystem::path(path).parent_path());
    const std::string name = std::filesystem::path(path).filename();
    const Fd port = listen_unix(
        unix_address(fmt::format("{}/{}", path_through(folder), name)).value_or(sockaddr_un{}));
    if (!port) {
        return;
    }
    static_cast<void>(fchownat(folder.get(), name.c_str(), process.user, static_cast<gid_t>(-1),
                               AT_SYMLINK_NOFOLLOW) == 0);
    // Other processes may use the same path. They would come again at once if it hung up.
    std::vector<Fd> callers;
    while (monotonic_now() < deadline && wait_readable(port, deadline)) {
        const Fd& caller =
            callers.emplace_back(accept4(port.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (const auto peer = peer_of(caller); peer && peer->pid == process.pid) {
            serve(caller);
            break;
        }
    }
    unlinkat(folder.get(), name.c_str(), 0);
}

SocketFolder::SocketFolder(const Process& process)
    : process_(&process), path_(temporary_folder(process.variable("TMPDIR"))) {
    folder_ =
        process.socket_only
            ? FileRoot().open(std::filesystem::path(process.socket_only->socket).parent_path(),
                              O_PATH | O_DIRECTORY)
            : open_folder(process, path_);
}

std::string SocketFolder::own_path(std::string_view name) const {
    return std::filesystem::path(path_) / name;
}

std::vector<std::string> SocketFolder::names() const {
    return names_in(path_through(folder_));
}

Fd SocketFolder::connect(std::string_view name) const {
    // A link would be followed from our root, not from the process's.
    const Fd file(
        openat(folder_.get(), std::string(name).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    return only_if_to(process_->socket_only ? process_->socket_only->peer : process_->pid,
                      file ? connect_unix(path_through(file)) : Fd());
}

void SocketFolder::remove_dead_sockets(std::string_view prefix) const {
    for (const std::string& name : names()) {
        const std::string path = fmt::format("{}/{}", path_through(folder_), name);
        if (std::error_code error; name.starts_with(prefix) &&
                                   is_socket(std::filesystem::symlink_status(path, error)) &&
                                   !connect_unix(path) && errno == ECONNREFUSED) {
            remove_file(name);
        }
    }
}

bool SocketFolder::add_file(const std::string& name, Bytes contents) const {
    constexpr mode_t kMode = S_IRUSR | S_IRGRP | S_IROTH;
    const Fd file(
        openat(folder_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kMode));
    return file && fchmod(file.get(), kMode) == 0 && write_all(file.get(), contents);
}

Fd SocketFolder::open_file(const std::string& name) const {
    return Fd(openat(folder_.get(), name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
}

void SocketFolder::remove_file(const std::string& name) const {
    unlinkat(folder_.get(), name.c_str(), 0);
}

bool SocketFolder::is_writable() const {
    return faccessat(folder_.get(), ".", W_OK, AT_EACCESS) == 0;
}

bool SocketFolder::forbids_execution() const {
    struct statvfs mount{};
    return fstatvfs(folder_.get(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0;
}

Listener::Listener()
    : address_(fmt::format("@clrscope-{}-{:08x}", getpid(), std::random_device()())),
      socket_(listen_unix(unix_address(address_).value_or(sockaddr_un{}))) {
    if (!socket_ || fcntl(socket_.get(), F_SETFL, O_NONBLOCK) != 0) {
        fail("cannot make a socket for the program to connect to: {}.", errno_text());
    }
}

Fd Listener::accept() const {
    Fd socket(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    // The name is open to every user. A descendant may have changed to another one.
    const auto peer = peer_of(socket);
    return peer && (peer->uid == geteuid() || is_descendant_of_this_process(peer->pid))
               ? std::move(socket)
               : Fd();
}

} // namespace clrscope::os
