#pragma once

#include "capture/target.h"

namespace clrscope::capture {

struct DotnetProcess {
    Target target;
    std::string runtime;  // empty if unknown
    std::string obstacle; // why it cannot be recorded, in a word or two
};

struct ProcessList {
    std::vector<DotnetProcess> processes;
    size_t unreadable_hosts = 0; // `dotnet` processes of other users
};

ProcessList list_dotnet_processes();

// By process id, or by the name of exactly one .NET process.
Target choose_target(const std::string& id_or_name);

bool is_supported_runtime(const std::string& version);

} // namespace clrscope::capture
