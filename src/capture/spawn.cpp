#include "capture/spawn.h"

#include "base/unix_socket.h"
#include "support/error.h"

#include <fcntl.h>
#include <spawn.h>

#include <random>

namespace clrscope::capture {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& text : strings) {
        pointers.push_back(text.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

std::vector<std::string> environment_with(const Variables& ours) {
    std::vector<std::string> entries;
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
        if (!ours.contains(std::string(*entry, std::strcspn(*entry, "=")))) {
            entries.emplace_back(*entry);
        }
    }
    for (const auto& [name, value] : ours) {
        entries.push_back(fmt::format("{}={}", name, value));
    }
    return entries;
}

} // namespace

pid_t spawn(const std::vector<std::string>& command, const sigset_t& mask,
            const Variables& variables) {
    std::vector<std::string> arguments = command;
    std::vector<std::string> entries = environment_with(variables);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    const int error = posix_spawnp(&child, command[0].c_str(), nullptr, &attributes,
                                   pointers_to(arguments).data(), pointers_to(entries).data());
    posix_spawnattr_destroy(&attributes);
    if (error != 0) {
        fail("cannot start '{}': {}. {}", command[0], errno_text(error),
             command[0].ends_with(".dll") ? fmt::format("Try `-- dotnet {}`.", command[0])
                                          : "Check the command after `--`.");
    }
    return child;
}

Listener::Listener()
    : address_(fmt::format("@clrscope-{}-{:08x}", getpid(), std::random_device()())),
      socket_(listen_unix(unix_address(address_).value_or(sockaddr_un{}))) {
    if (!socket_ || fcntl(socket_.get(), F_SETFL, O_NONBLOCK) != 0) {
        fail("cannot make a socket for the program to connect to: {}.", errno_text());
    }
}

Fd Listener::accept() const {
    Fd socket(accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    // The name is open to every user. A descendant may have changed to another one.
    const auto peer = peer_of(socket);
    return peer && (peer->uid == geteuid() || is_descendant_of_this_process(peer->pid))
               ? std::move(socket)
               : Fd();
}

} // namespace clrscope::capture
