#include "target/launch.h"

#include "support/environment.h"
#include "support/error.h"
#include "support/text.h"
#include "target/diagnostics.h"
#include "target/libraries.h"
#include "wire/launch.h"
#include "wire/protocol.h"

namespace clrscope::target {
namespace {

os::Variables with_way_back(const os::Variables& ours) {
    os::Variables all = ours;
    for (const auto& [name, value] : ours) {
        const std::string set = std::string(wire::kSetPrefix) + name;
        // Under another `run`, the earlier value has been noted already.
        if (const auto before = own_variable(name); before && before != own_variable(set)) {
            all[std::string(wire::kWasPrefix) + name] = *before;
        }
        all[set] = value;
    }
    return all;
}

} // namespace

Launcher::Launcher(MainSlot main_slot)
    : library_(agent_path_to_load()),
      with_main_slot_(main_slot != MainSlot::Unwanted && !is_main_slot_given_away(own_variable)) {
    if (const std::string variable = disabling_variable(own_variable); !variable.empty()) {
        fail("diagnostics are off: {} keeps every profiler out. Unset it.", variable);
    }
    if (main_slot == MainSlot::Needed && !with_main_slot_) {
        fail("CORECLR_PROFILER gives the main profiler slot to another profiler, and --calls needs "
             "that. Unset CORECLR_ENABLE_PROFILING, or record without --calls.");
    }
    if (library_.find_first_of(";=") != std::string::npos) {
        fail("the runtime cannot load {}, as its path has ';' or '='. Move clrscope.", library_);
    }
}

os::Variables Launcher::environment(os::Variables ours) const {
    const std::string enable = "CORECLR_ENABLE_NOTIFICATION_PROFILERS";
    const std::string list = "CORECLR_NOTIFICATION_PROFILERS";
    std::string profilers;
    if (own_variable(enable) == "1") {
        for (const std::string& entry : split(own_variable(list).value_or(""), ';')) {
            const bool is_ours =
                contains(entry, wire::kAgentClassText) || contains(entry, wire::kSpareClassText);
            profilers += entry.empty() || is_ours ? "" : entry + ";";
        }
    }
    // Without the last ';', .NET 9 and 10 silently load nothing.
    profilers +=
        fmt::format("{0}={1};{0}={2};", library_, wire::kSpareClassText, wire::kAgentClassText);
    ours.insert({{enable, "1"},
                 {list, profilers},
                 {wire::kLaunchSocketVariable, listener_.address()},
                 // Makes the JIT keep its inlining trees. The runtime reads it only as it starts.
                 {"DOTNET_RichDebugInfo", own_variable("DOTNET_RichDebugInfo").value_or("1")}});
    if (with_main_slot_) {
        ours.insert({{"CORECLR_ENABLE_PROFILING", "1"},
                     {"CORECLR_PROFILER", std::string(wire::kMainClassText)},
                     {"CORECLR_PROFILER_PATH", library_},
                     {"CORECLR_PROFILER_PATH_64", library_}});
    }
    return with_way_back(ours);
}

os::Child Launcher::start(const std::vector<std::string>& command, const os::Signals& signals,
                          os::Variables variables) const {
    os::ignore_sampling_signal();
    return {command, environment(std::move(variables)), signals};
}

} // namespace clrscope::target
