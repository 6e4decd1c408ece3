#include "capture/launch.h"

#include "base/unix_socket.h"
#include "capture/agent_library.h"
#include "capture/diagnostics.h"
#include "support/error.h"
#include "support/text.h"
#include "wire/protocol.h"

#include <fcntl.h>
#include <spawn.h>

#include <random>

namespace clrscope::capture {
namespace {

std::optional<std::string> own_variable(const std::string& name) {
    const char* value = secure_getenv(name.c_str());
    return value != nullptr ? std::optional(value) : std::nullopt;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& text : strings) {
        pointers.push_back(text.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

} // namespace

Launcher::Launcher(bool with_main_slot)
    : library_(find_agent_library()), with_main_slot_(with_main_slot),
      address_(fmt::format("@clrscope-{}-{:08x}", getpid(), std::random_device()())) {
    if (const std::string variable = disabling_variable(own_variable); !variable.empty()) {
        fail("diagnostics are off: {} keeps every profiler out. Unset it.", variable);
    }
    if (with_main_slot && own_variable("CORECLR_ENABLE_PROFILING") == "1" &&
        own_variable("CORECLR_PROFILER") != wire::kMainClassText) {
        fail("CORECLR_PROFILER gives the main profiler slot to another profiler, and --calls needs "
             "that. Unset CORECLR_ENABLE_PROFILING, or record without --calls.");
    }
    if (library_.find_first_of(";=") != std::string::npos) {
        fail("the runtime cannot load {}, as its path has ';' or '='. Move clrscope.", library_);
    }
    listener_ = listen_unix(unix_address(address_).value_or(sockaddr_un{}));
    if (!listener_ || fcntl(listener_.get(), F_SETFL, O_NONBLOCK) != 0) {
        fail("cannot make a socket for the agent: {}.", errno_text());
    }
}

std::vector<std::string> Launcher::environment(Variables ours) const {
    const std::string enable = "CORECLR_ENABLE_NOTIFICATION_PROFILERS";
    const std::string list = "CORECLR_NOTIFICATION_PROFILERS";
    std::string profilers;
    if (own_variable(enable) == "1") {
        for (const std::string& entry : split(own_variable(list).value_or(""), ';')) {
            profilers += entry.empty() || contains(entry, wire::kAgentClassText) ? "" : entry + ";";
        }
    }
    // Without the last ';', .NET 9 and 10 silently load nothing.
    profilers += fmt::format("{}={};", library_, wire::kAgentClassText);
    ours.insert({{enable, "1"},
                 {list, profilers},
                 {wire::kLaunchSocketVariable, address_},
                 // Makes the JIT keep its inlining trees. The runtime reads it only as it starts.
                 {"DOTNET_RichDebugInfo", own_variable("DOTNET_RichDebugInfo").value_or("1")}});
    if (with_main_slot_) {
        ours.insert({{"CORECLR_ENABLE_PROFILING", "1"},
                     {"CORECLR_PROFILER", std::string(wire::kMainClassText)},
                     {"CORECLR_PROFILER_PATH", library_},
                     {"CORECLR_PROFILER_PATH_64", library_}});
    }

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

pid_t Launcher::start(const std::vector<std::string>& command, const sigset_t& mask,
                      Variables variables) const {
    // Just before it aborts, the runtime gives the sampling signal its first disposition back. A
    // sample in that instant must not kill the program in place of SIGABRT.
    static_cast<void>(std::signal(SIGRTMIN, SIG_IGN));
    std::vector<std::string> arguments = command;
    std::vector<std::string> entries = environment(std::move(variables));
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

Fd Launcher::accept_agent() const {
    Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    // The name is open to every user. A descendant may have changed to another one.
    const auto peer = peer_of(socket);
    return peer && (peer->uid == geteuid() || is_descendant_of_this_process(peer->pid))
               ? std::move(socket)
               : Fd();
}

} // namespace clrscope::capture
