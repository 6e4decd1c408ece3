#include "capture/agent_socket.h"

#include "base/unix_socket.h"
#include "support/text.h"
#include "wire/protocol.h"

#include <filesystem>

namespace clrscope::capture {
namespace {

std::string agent_socket_prefix() {
    return fmt::format("clrscope-v{}-", wire::kVersion);
}

} // namespace

std::string agent_socket_name(const Target& target) {
    return fmt::format("{}{}-{}-socket", agent_socket_prefix(), target.own_pid, target.start_ticks);
}

bool can_reach_descriptors(const Target& target) {
    std::error_code error;
    return std::filesystem::directory_iterator(target.proc_path("fd"), error) !=
           std::filesystem::directory_iterator();
}

Fd connect_to_agent_socket(const Target& target, const SocketFolder& folder) {
    const std::string name = agent_socket_name(target);
    Fd socket = folder.connect(name);
    std::error_code error;
    for (std::filesystem::directory_iterator item(target.proc_path("fd"), error);
         !socket && item != end(item); item.increment(error)) {
        if (std::error_code ignored;
            contains(std::filesystem::read_symlink(item->path(), ignored).string(), name)) {
            socket = connect_unix(item->path().string());
            if (const auto peer = peer_of(socket); !peer || peer->pid != target.pid) {
                socket.reset();
            }
        }
    }
    return socket;
}

void remove_dead_agent_sockets(const SocketFolder& folder) {
    std::error_code error;
    for (std::filesystem::directory_iterator item(path_through(folder.fd()), error);
         item != end(item); item.increment(error)) {
        if (std::error_code ignored;
            item->path().filename().string().starts_with(agent_socket_prefix()) &&
            is_socket(item->symlink_status(ignored)) && !connect_unix(item->path().string()) &&
            errno == ECONNREFUSED) {
            std::filesystem::remove(item->path(), ignored);
        }
    }
}

} // namespace clrscope::capture
