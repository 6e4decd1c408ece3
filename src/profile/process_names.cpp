#include "profile/process_names.h"

#include "base/short_text.h"
#include "support/windows_text.h"

#include <fmt/format.h>

namespace clrscope::profile {
namespace {

bool is_muxer(const Arguments& arguments) {
    return !arguments.empty() &&
           (base_name(arguments[0]) == "dotnet" || base_name(arguments[0]) == "dotnet.exe");
}

// The assembly or executable that runs. Empty for a command of the SDK, such as `dotnet test
// X.dll`.
std::string_view entry_path(const Arguments& arguments) {
    if (!is_muxer(arguments)) {
        return arguments.empty() ? std::string_view() : arguments[0];
    }
    for (size_t index = 1; index < arguments.size(); ++index) {
        const std::string& word = arguments[index];
        if (word.ends_with(".dll") || word.ends_with(".exe")) {
            return word;
        }
        if (word.starts_with("--")) {
            ++index; // the host's options all take a value
        } else if (word != "exec") {
            break;
        }
    }
    return {};
}

} // namespace

std::string program_name(const Arguments& arguments) {
    std::string_view name = base_name(entry_path(arguments));
    if (name.empty()) {
        return is_muxer(arguments) && arguments.size() > 1 ? "dotnet " + arguments[1] : "dotnet";
    }
    name.remove_suffix(name.ends_with(".dll") || name.ends_with(".exe") ? 4 : 0);
    return std::string(name);
}

std::string command_line(const Arguments& arguments) {
    return fmt::format("{}", fmt::join(arguments, " "));
}

bool is_sdk_tool(const Arguments& arguments) {
    const std::string path(entry_path(arguments));
    return path.empty() ? is_muxer(arguments)
                        : matches_glob("*/sdk/[0-9]*.[0-9]*/*", with_slashes(path));
}

bool runs_tests(const Arguments& arguments) {
    return is_muxer(arguments) && arguments.size() > 1 &&
           (arguments[1] == "test" || arguments[1] == "vstest");
}

bool matches_process(const std::string& pattern, uint32_t pid, const Arguments& arguments) {
    const std::string name = to_lower(program_name(arguments));
    return pattern == std::to_string(pid) || matches_glob(to_lower(pattern), name) ||
           matches_glob(to_lower(pattern), name + ".dll");
}

} // namespace clrscope::profile
