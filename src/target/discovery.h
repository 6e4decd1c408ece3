#pragma once

#include "os/process.h"

namespace clrscope::target {

struct DotnetProcess {
    os::Process target;
    std::string runtime;  // empty if unknown
    std::string obstacle; // why it cannot be recorded, in a word or two
};

struct ProcessList {
    std::vector<DotnetProcess> processes;
    size_t unreadable_hosts = 0; // `dotnet` processes of other users
};

// Nothing if it is no .NET process.
std::optional<DotnetProcess> examine(const os::Process& target);
ProcessList list_dotnet_processes();

// The diagnostics sockets in our own TMPDIR.
std::vector<std::string> sockets_nearby();
// The process of one, unless /proc shows it.
std::optional<os::Process> socket_only_process(const std::string& socket);

// By process id, by the path of its diagnostics socket, or by the name of exactly one .NET process.
os::Process choose_target(const std::string& id_or_name);

// How the runtime came into a process.
enum class Form : uint8_t { None, Shared, SelfContained, SingleFile, NativeAot };
Form form_of(const os::Process& target);
bool is_musl(std::string_view library_path);
bool is_on_musl(const os::Process& target);

bool is_supported_runtime(const std::string& version);

} // namespace clrscope::target
