#include "capture/gc_settings.h"

#include "os/limits.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include <filesystem>

namespace clrscope::capture {
namespace {

namespace fs = std::filesystem;
using profile::Setting;

constexpr size_t kLargestConfiguration = size_t{1} << 20U;

void add_variables(const os::Process& target, std::vector<Setting>& settings) {
    for (const std::string& entry : target.environment()) {
        const size_t equals = entry.find('=');
        const std::string name = to_lower(entry.substr(0, equals));
        if (equals != std::string::npos &&
            (name.starts_with("dotnet_gc") || name.starts_with("complus_gc"))) {
            settings.push_back({entry.substr(0, equals), entry.substr(equals + 1), "environment"});
        }
    }
}

// As the process sees it: beside the assembly that `dotnet` was given, or else the program.
fs::path configuration_path(const os::Process& target) {
    const fs::path folder = target.working_folder();
    const fs::path program = target.executable_path();
    const auto& words = target.arguments;
    for (size_t index = 1; index < words.size() && program.stem() == "dotnet"; ++index) {
        if (words[index - 1] == "--runtimeconfig") {
            return folder / words[index];
        }
        if (words[index].ends_with(".dll")) {
            return (folder / words[index]).replace_extension(".runtimeconfig.json");
        }
    }
    return (program.extension() == ".exe" ? fs::path(program).replace_extension() : program)
               .string() +
           ".runtimeconfig.json";
}

void add_properties(const os::Process& target, std::vector<Setting>& settings) {
    const fs::path path = configuration_path(target);
    const auto text =
        os::read_all(target.root().open_regular(path.string()), kLargestConfiguration);
    const auto json = nlohmann::json::parse(text.value_or(""), nullptr, false, true);
    const nlohmann::json::json_pointer pointer("/runtimeOptions/configProperties");
    if (!json.contains(pointer) || !json[pointer].is_object()) {
        return;
    }
    for (const auto& [name, value] : json[pointer].items()) {
        if (name.starts_with("System.GC.") && value.is_primitive()) {
            settings.push_back({name, value.is_string() ? value.get<std::string>() : value.dump(),
                                path.filename().string()});
        }
    }
}

} // namespace

std::vector<Setting> configured_gc_settings(const os::Process& target) {
    std::vector<Setting> settings;
    add_variables(target, settings);
    add_properties(target, settings);
    const os::MemoryLimit limit = os::MemoryLimits(target).tightest();
    if (limit.limit != 0) {
        settings.push_back({"Memory limit", format_bytes(limit.limit), "cgroup"});
    }
    return settings;
}

} // namespace clrscope::capture
