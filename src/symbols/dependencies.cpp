#include "symbols/dependencies.h"

#include "base/short_text.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include <fmt/format.h>

namespace clrscope::symbols {
namespace {

constexpr size_t kLargestDependencies = size_t{64} << 20U;

// Empty if there is no such object.
const nlohmann::json& member_of(const nlohmann::json& json, const std::string& name) {
    static const nlohmann::json kNone = nlohmann::json::object();
    const auto found = json.find(name);
    return found != json.end() ? *found : kNone;
}

void add_origins(const std::string& text, std::map<std::string, Origin>& origins) {
    const auto json = nlohmann::json::parse(text, nullptr, false, true);
    for (const auto& target : member_of(json, "targets")) {
        for (const auto& library : target.items()) {
            const bool is_project =
                member_of(member_of(member_of(json, "libraries"), library.key()), "type") ==
                "project";
            for (const char* list : {"runtime", "runtimeTargets"}) {
                for (const auto& file : member_of(library.value(), list).items()) {
                    Origin& origin = origins[std::string(base_name(file.key()))];
                    origin =
                        is_project || origin == Origin::Project ? Origin::Project : Origin::Package;
                }
            }
        }
    }
}

} // namespace

Origin Dependencies::origin_of(const std::string& assembly, const os::FileRoot& root) {
    const bool is_absolute = assembly.starts_with('/') || assembly.find(":/") == 1;
    if (contains(assembly, "/shared/Microsoft.") || !is_absolute) {
        return Origin::Unknown;
    }
    // A package keeps what it has for one system in runtimes/RID/lib/TFM.
    const size_t runtimes = assembly.rfind("/runtimes/");
    const bool is_for_system =
        runtimes != std::string::npos && contains(assembly.substr(runtimes), "/lib/");
    const std::string folder = assembly.substr(0, is_for_system ? runtimes : assembly.rfind('/'));
    const auto [place, is_new] = folders_.try_emplace(folder);
    for (const std::string& name : is_new ? root.names_in(folder) : std::vector<std::string>()) {
        if (const Fd file = name.ends_with(".deps.json")
                                ? root.open_regular(fmt::format("{}/{}", folder, name))
                                : Fd()) {
            add_origins(os::read_all(file, kLargestDependencies).value_or(""), place->second);
        }
    }
    const auto found = place->second.find(std::string(base_name(assembly)));
    if (found != place->second.end()) {
        return found->second;
    }
    return contains(assembly, "/.nuget/packages/") ? Origin::Package : Origin::Unknown;
}

} // namespace clrscope::symbols
