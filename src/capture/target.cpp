#include "capture/target.h"

#include "base/short_text.h"
#include "base/unix_socket.h"
#include "support/confined_path.h"
#include "support/text.h"

#include <fcntl.h>
#include <pwd.h>

#include <filesystem>

namespace clrscope::capture {
namespace {

constexpr size_t kLargestProcFile = size_t{256} << 20U;

} // namespace

std::vector<std::string> status_values(const std::string& status, std::string_view label) {
    const size_t start = status.find(fmt::format("\n{}:\t", label));
    if (start == std::string::npos) {
        return {};
    }
    const size_t first = start + label.size() + 3;
    return split(std::string_view(status).substr(first, status.find('\n', first) - first), '\t');
}

std::optional<Target> Target::find(pid_t pid) {
    const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
    const auto group = status_values(status, "Tgid");
    const auto users = status_values(status, "Uid");
    if (group.empty() || users.size() < 2) {
        return std::nullopt;
    }
    Target target;
    target.pid = std::stoi(group[0]);
    const auto nested = status_values(status, "NStgid");
    target.own_pid = nested.empty() ? target.pid : std::stoi(nested.back());
    target.user = static_cast<uid_t>(std::stoul(users[1]));

    // The fields follow the name, which may hold anything.
    const std::string stat = read_file(target.proc_path("stat")).value_or("");
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    if (fields.size() <= 20) {
        return std::nullopt;
    }
    target.state = fields[1].front();
    target.parent = std::stoi(fields[2]);
    target.start_ticks = std::stoull(fields[20]);
    target.arguments = split(read_file(target.proc_path("cmdline")).value_or(""), '\0');
    return target;
}

std::string Target::proc_path(std::string_view name) const {
    return fmt::format("/proc/{}/{}", distant ? 0 : pid, name);
}

bool Target::is_readable() const {
    return open_regular_file(proc_path("environ")) || errno != EACCES;
}

bool Target::is_alive() const {
    if (distant) {
        return connect_through_folder(distant->socket) || errno == EAGAIN;
    }
    const auto now = find(pid);
    return now && now->start_ticks == start_ticks && now->state != 'Z';
}

double Target::age_in_seconds() const {
    return to_seconds(read_clock(CLOCK_BOOTTIME)) -
           static_cast<double>(start_ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

uint64_t Target::resident_size() const {
    const auto pages = split(read_file(proc_path("statm")).value_or(""), ' ');
    return pages.size() > 1 ? std::stoull(pages[1]) * static_cast<uint64_t>(getpagesize()) : 0;
}

std::string Target::user_name() const {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> buffer{};
    getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found);
    return found != nullptr ? found->pw_name : std::to_string(user);
}

std::optional<std::string> Target::variable(std::string_view name) const {
    if (distant) {
        const auto found = distant->variables.find(std::string(name));
        return found != distant->variables.end() ? std::optional(found->second) : std::nullopt;
    }
    for (const std::string& entry : split(read_file(proc_path("environ")).value_or(""), '\0')) {
        if (entry.starts_with(fmt::format("{}=", name))) {
            return entry.substr(name.size() + 1);
        }
    }
    return std::nullopt;
}

FileRoot Target::root() const {
    return FileRoot(open_as_root(proc_path("root")));
}

Fd Target::open(const std::string& path, int flags) const {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path folder = fs::read_symlink(proc_path("cwd"), error)
                                .lexically_relative(fs::read_symlink(proc_path("root"), error));
    return root().open("/" / folder / path, flags);
}

Target::Mapping Target::mapping_of(std::string_view name) const {
    const std::string maps = read_file(proc_path("maps"), kLargestProcFile).value_or("");
    for (const std::string_view ending : {"\n", " (deleted)\n"}) {
        const std::string wanted = fmt::format("/{}{}", name, ending);
        for (size_t at = maps.find(wanted); at != std::string::npos;
             at = maps.find(wanted, at + 1)) {
            const size_t line = maps.rfind('\n', at) + 1;
            const size_t start = maps.find('/', line);
            if (split(std::string_view(maps).substr(line, start - line), ' ')[2] == "00000000") {
                return {maps.substr(start, at + 1 + name.size() - start),
                        std::strtoull(&maps[line], nullptr, 16)};
            }
        }
    }
    return {};
}

std::string Target::mapped_file_starting(std::string_view start) const {
    const std::string maps = read_file(proc_path("maps"), kLargestProcFile).value_or("");
    const size_t at = maps.find(fmt::format("/{}", start));
    return at != std::string::npos ? maps.substr(at + 1, maps.find('\n', at) - at - 1) : "";
}

Fd connect_through_folder(const std::string& path) {
    const std::filesystem::path whole = std::filesystem::path(".") / path;
    const Fd folder = FileRoot().open(whole.parent_path(), O_PATH | O_DIRECTORY);
    return connect_unix(fmt::format("{}/{}", path_through(folder), whole.filename().string()));
}

std::vector<pid_t> all_process_ids() {
    std::vector<pid_t> ids;
    std::error_code error;
    for (std::filesystem::directory_iterator item("/proc", error); item != end(item);
         item.increment(error)) {
        if (const long id = std::strtol(item->path().filename().c_str(), nullptr, 10); id > 0) {
            ids.push_back(static_cast<pid_t>(id));
        }
    }
    std::ranges::sort(ids);
    return ids;
}

bool is_descendant_of_this_process(pid_t pid) {
    auto process = Target::find(pid);
    while (process && process->parent != getpid()) {
        process = Target::find(process->parent);
    }
    return process.has_value();
}

} // namespace clrscope::capture
