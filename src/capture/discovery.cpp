#include "capture/discovery.h"

#include "base/short_text.h"
#include "capture/diagnostics.h"
#include "clr/code_header.h"
#include "profile/process_names.h"
#include "support/error.h"
#include "support/text.h"

#include <fmt/format.h>

#include <charconv>

namespace clrscope::capture {
namespace {

constexpr Nanos kAnswerLimit = 300 * kMillisecond;

// The shared runtime's folder is named after its version.
std::string version_from_path(const std::string& library) {
    const auto parts = split(library, '/');
    return parts.size() > 2 && parts[parts.size() - 3] == "Microsoft.NETCore.App"
               ? parts[parts.size() - 2]
               : "";
}

std::optional<DotnetProcess> examine(const Target& target) {
    const std::string library = target.mapped_file("libcoreclr.so");
    const SocketFolder folder(target);
    // A single-file program has the runtime linked in, and shows only by its socket.
    const Fd socket = folder.connect_to_diagnostics();
    if (library.empty() && !socket) {
        return std::nullopt;
    }
    DotnetProcess process{target, version_from_path(library), ""};
    const auto answer = socket ? ask_runtime_version(socket, kAnswerLimit) : std::nullopt;
    if (answer && !answer->empty()) {
        process.runtime = *answer;
    }
    if (!socket ||
        !disabling_variable([&](const auto& name) { return target.variable(name); }).empty()) {
        process.obstacle = "diagnostics off";
    } else if (!answer) {
        process.obstacle = "not answering";
    } else if (!is_supported_runtime(*answer)) {
        process.obstacle = "unsupported";
    }
    return process;
}

} // namespace

bool is_supported_runtime(const std::string& version) {
    const long major = std::strtol(version.c_str(), nullptr, 10);
    return major >= clr::kOldestRuntime && major <= clr::kNewestRuntime;
}

ProcessList list_dotnet_processes() {
    ProcessList list;
    for (const pid_t pid : all_process_ids()) {
        const auto target = Target::find(pid);
        if (!target || target->arguments.empty()) {
            continue;
        }
        if (!target->is_readable()) {
            list.unreadable_hosts += base_name(target->arguments[0]) == "dotnet" ? 1 : 0;
        } else if (auto process = examine(*target)) {
            list.processes.push_back(std::move(*process));
        }
    }
    return list;
}

Target choose_target(const std::string& id_or_name) {
    if (!id_or_name.empty() && id_or_name.find_first_not_of("0123456789") == std::string::npos) {
        pid_t pid = 0;
        std::from_chars(id_or_name.data(), id_or_name.data() + id_or_name.size(), pid);
        const auto target = Target::find(pid);
        if (!target || !target->is_alive()) {
            fail("there is no process {}. `clrscope ps` lists the .NET processes.", id_or_name);
        }
        return *target;
    }
    std::vector<Target> matches;
    std::vector<pid_t> ids;
    for (const pid_t pid : all_process_ids()) {
        const auto target = Target::find(pid);
        if (target && pid != getpid() && !target->arguments.empty() &&
            profile::matches_process(id_or_name, 0, target->arguments) &&
            (!target->is_readable() || examine(*target))) {
            matches.push_back(*target);
            ids.push_back(pid);
        }
    }
    if (matches.empty()) {
        fail("no .NET process is named '{}'. `clrscope ps` lists them.", id_or_name);
    }
    if (matches.size() > 1) {
        fail("several processes are named '{}'. Give one of their ids: {}.", id_or_name,
             fmt::join(ids, ", "));
    }
    return matches.front();
}

} // namespace clrscope::capture
