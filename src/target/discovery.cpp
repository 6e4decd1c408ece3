#include "target/discovery.h"

#include "base/short_text.h"
#include "clr/pe_image.h"
#include "clr/purposes.h"
#include "clr/versions.h"
#include "os/descriptors.h"
#include "os/mappings.h"
#include "profile/process_names.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/text.h"
#include "target/diagnostics.h"
#include "target/obstacles.h"

#include <fmt/format.h>

#include <filesystem>

namespace clrscope::target {
namespace {

constexpr Nanos kDiscoveryLimit = 300 * kMillisecond;

// The shared runtime's folder is named after its version.
std::string version_from_path(const std::string& library) {
    const auto parts = split(library, '/');
    return parts.size() > 2 && parts[parts.size() - 3] == "Microsoft.NETCore.App"
               ? parts[parts.size() - 2]
               : "";
}

// Each has a zero before and after it. Of an ELF file it is the start, which holds them.
std::string exported_names(os::FileMemory file) {
    constexpr size_t kNamesEnd = size_t{128} << 10U;
    if (const auto image = clr::PeImage::open(file, 0, clr::PeImage::Layout::File)) {
        std::string names(1, '\0');
        image->for_each_export([&](std::string_view name, uint32_t) { (names += name) += '\0'; });
        return names;
    }
    std::string start(kNamesEnd, '\0');
    file.read_some(0, {reinterpret_cast<uint8_t*>(start.data()), start.size()});
    return start;
}

std::vector<os::Process> socket_only_processes() {
    std::vector<os::Process> all;
    for (const std::string& socket : sockets_nearby()) {
        if (auto target = socket_only_process(socket)) {
            all.push_back(std::move(*target));
        }
    }
    return all;
}

os::Process choose_by_id(const std::string& id) {
    const pid_t pid = parse_number<pid_t>(id).value_or(0);
    const auto near = os::Process::find(pid);
    if (!near || !near->is_readable() || form_of(*near) == Form::None) {
        std::vector<os::Process> far = socket_only_processes();
        if (std::erase_if(far, [&](const os::Process& each) { return each.pid != pid; });
            far.size() == 1) {
            return far[0];
        }
    }
    if (!near || !near->is_alive()) {
        fail("there is no process {}. `clrscope ps` lists the .NET processes.", id);
    }
    return *near;
}

} // namespace

// A program that has the runtime linked in exports a symbol for debuggers.
Form form_of(const os::Process& target) {
    if (const std::string library = os::mapping_of(target, clr::kOwnRuntime).path;
        !library.empty()) {
        return version_from_path(library).empty() ? Form::SelfContained : Form::Shared;
    }
    const std::string names = exported_names(os::FileMemory(target.open_executable()));
    const auto exports = [&](std::string_view name) {
        return contains(names, fmt::format("{0}{1}{0}", '\0', name));
    };
    return exports("DotNetRuntimeDebugHeader") ? Form::NativeAot
           : exports("DotNetRuntimeInfo")      ? Form::SingleFile
                                               : Form::None;
}

// Its loader is the library itself, which Debian has in a folder of that name.
bool is_musl(std::string_view library_path) {
    return base_name(library_path).starts_with("ld-musl-") ||
           contains(library_path, "-musl/libc.so");
}

bool is_on_musl(const os::Process& target) {
    return is_musl(os::mapped_name_starting(target, "ld-musl-")) ||
           is_musl(os::mapping_of(target, "libc.so").path);
}

std::vector<std::string> sockets_nearby() {
    const std::filesystem::path folder = os::temporary_folder(own_variable("TMPDIR"));
    std::vector<std::string> paths;
    for (const std::string& name :
         kIsWindows ? std::vector<std::string>() : os::names_in(folder.string())) {
        if (name.starts_with("dotnet-diagnostic-")) {
            paths.push_back((folder / name).string());
        }
    }
    return paths;
}

std::optional<os::Process> socket_only_process(const std::string& socket) {
    // The name has the id and the start of its process, which is not disturbed if /proc shows it.
    if (const auto words = split(base_name(socket), '-'); words.size() > 3) {
        const auto named =
            os::Process::find(static_cast<pid_t>(std::strtol(words[2].c_str(), nullptr, 10)));
        if (named && std::to_string(named->start_ticks) == words[3] && named->is_readable()) {
            return std::nullopt;
        }
    }
    const auto peer = os::peer_of_socket(os::connect_to_socket(socket));
    const auto near = peer ? os::Process::find(peer->pid) : std::nullopt;
    return !peer || (near && near->is_readable()) ? std::nullopt : ask_who(socket, kDiscoveryLimit);
}

std::optional<DotnetProcess> examine(const os::Process& target) {
    const Form form = form_of(target);
    const Fd socket = connect_to_diagnostics(os::SocketFolder(target));
    if (form == Form::None && !socket) {
        return std::nullopt;
    }
    DotnetProcess process{target, version_from_path(os::mapping_of(target, clr::kOwnRuntime).path),
                          ""};
    const auto answer = socket ? ask_runtime_version(socket, kDiscoveryLimit) : std::nullopt;
    if (answer && !answer->empty()) {
        process.runtime = *answer;
    }
    if (form == Form::NativeAot) {
        process.obstacle = "NativeAOT";
    } else if (target.is_of_other_processor) {
        process.obstacle = "not x64";
    } else if (const auto obstacle = find_obstacle(target)) {
        process.obstacle = obstacle->label;
    } else if (!socket && is_socket_path_too_long(os::SocketFolder(target))) {
        process.obstacle = "TMPDIR too long";
    } else if (!socket || !disabling_variable([&](const auto& name) {
                               return target.variable(name);
                           }).empty()) {
        process.obstacle = "diagnostics off";
    } else if (!answer) {
        process.obstacle = "not answering";
    } else if (!is_supported_runtime(*answer)) {
        process.obstacle = "unsupported";
    } else if (waits_to_start(target)) {
        process.obstacle = "not started";
    }
    return process;
}

bool is_supported_runtime(const std::string& version) {
    return clr::is_supported(std::strtoul(version.c_str(), nullptr, 10));
}

ProcessList list_dotnet_processes() {
    os::check_own_descriptors();
    ProcessList list;
    for (const pid_t pid : os::all_process_ids()) {
        const auto target = os::Process::find(pid);
        if (!target || target->arguments.empty()) {
            continue;
        }
        if (!target->is_readable()) {
            list.unreadable_hosts +=
                base_name(target->arguments[0]) == (kIsWindows ? "dotnet.exe" : "dotnet") ? 1 : 0;
        } else if (auto process = examine(*target)) {
            list.processes.push_back(std::move(*process));
        }
    }
    for (const os::Process& target : socket_only_processes()) {
        if (auto process = examine(target)) {
            list.processes.push_back(std::move(*process));
        }
    }
    return list;
}

os::Process choose_target(const std::string& id_or_name) {
    os::check_own_descriptors();
    if (is_number(id_or_name)) {
        return choose_by_id(id_or_name);
    }
    if (std::error_code error; std::filesystem::is_socket(id_or_name, error)) {
        const auto far = ask_who(id_or_name, kDiscoveryLimit);
        if (!far) {
            fail("no .NET process answers at {}. It has ended, or belongs to another user.",
                 id_or_name);
        }
        const auto near = os::Process::find(far->socket_only->peer);
        return near && near->is_readable() ? *near : *far;
    }
    std::vector<os::Process> matches;
    std::vector<std::string> ids;
    for (const pid_t pid : os::all_process_ids()) {
        const auto target = os::Process::find(pid);
        if (target && pid != getpid() && !target->arguments.empty() &&
            profile::matches_process(id_or_name, 0, target->arguments) &&
            (!target->is_readable() || examine(*target))) {
            matches.push_back(*target);
        }
    }
    for (const os::Process& target : socket_only_processes()) {
        if (profile::matches_process(id_or_name, 0, target.arguments)) {
            std::erase_if(matches, [&](const os::Process& each) {
                return each.pid == target.socket_only->peer;
            });
            matches.push_back(target);
        }
    }
    ids.reserve(matches.size());
    for (const os::Process& target : matches) {
        ids.push_back(target.socket_only ? target.socket_only->socket : std::to_string(target.pid));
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

} // namespace clrscope::target
