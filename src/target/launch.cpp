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

// For each of these names, .NET 11 looks under the first prefix and then under the second. Earlier
// runtimes know only the second.
constexpr const char* kNewPrefix = "DOTNET_";
constexpr const char* kOldPrefix = "CORECLR_";
// A path or a list with the ending for the processor goes before one with none.
constexpr std::array kEndings{"", "_64", "_ARM64"};

// Each list that some runtime would read gets `own` after the entries that it would have loaded.
void add_notification_profilers(const std::string& own, os::Variables& all) {
    const std::string enable = "ENABLE_NOTIFICATION_PROFILERS";
    const auto joined = [&](const std::optional<std::string>& on,
                            const std::optional<std::string>& list) {
        std::string profilers;
        for (const std::string& entry : split(is_switched_on(on) ? list.value_or("") : "", ';')) {
            const bool is_ours =
                contains(entry, wire::kAgentClassText) || contains(entry, wire::kSpareClassText);
            profilers += entry.empty() || is_ours ? "" : entry + ";";
        }
        return profilers + own;
    };
    const auto old_switch = own_variable(kOldPrefix + enable);
    const auto new_switch = own_variable(kNewPrefix + enable);
    all[kOldPrefix + enable] = "1";
    if (new_switch) {
        all[kNewPrefix + enable] = "1";
    }
    for (const std::string ending : kEndings) {
        const std::string name = "NOTIFICATION_PROFILERS" + ending;
        const auto old_list = own_variable(kOldPrefix + name);
        const auto new_list = own_variable(kNewPrefix + name);
        const bool sets_old = ending.empty() || !old_list.value_or("").empty();
        if (sets_old) {
            all[kOldPrefix + name] = joined(old_switch, old_list);
        }
        if (!new_list.value_or("").empty() || (sets_old && new_switch)) {
            all[kNewPrefix + name] =
                joined(new_switch ? new_switch : old_switch, new_list ? new_list : old_list);
        }
    }
}

// It replaces what a profiler that is switched off has left.
void add_main_profiler(const std::string& library, os::Variables& all) {
    const auto set = [&](const std::string& name, const std::string& value, bool is_needed) {
        for (const char* prefix : {kOldPrefix, kNewPrefix}) {
            if ((is_needed && prefix == kOldPrefix) || own_variable(prefix + name)) {
                all[prefix + name] = value;
            }
        }
    };
    set("ENABLE_PROFILING", "1", true);
    set("PROFILER", std::string(wire::kMainClassText), true);
    for (const std::string ending : kEndings) {
        set("PROFILER_PATH" + ending, library, ending.empty());
    }
}

} // namespace

Launcher::Launcher(MainSlot main_slot)
    : library_(agent_path_to_load()),
      with_main_slot_(main_slot != MainSlot::Unwanted && !is_main_slot_given_away(own_variable)) {
    if (const std::string variable = disabling_variable(own_variable); !variable.empty()) {
        fail("diagnostics are off: {} keeps every profiler out. Unset it.", variable);
    }
    if (main_slot == MainSlot::Needed && !with_main_slot_) {
        fail("CORECLR_PROFILER or DOTNET_PROFILER gives the main profiler slot to another "
             "profiler, and --calls needs "
             "that. Unset CORECLR_ENABLE_PROFILING and DOTNET_ENABLE_PROFILING, or record without "
             "--calls.");
    }
    if (library_.find_first_of(";=") != std::string::npos) {
        fail("the runtime cannot load {}, as its path has ';' or '='. Move clrscope.", library_);
    }
}

os::Variables Launcher::environment(os::Variables ours) const {
    // Without the last ';', .NET 9 and 10 silently load nothing.
    add_notification_profilers(
        fmt::format("{0}={1};{0}={2};", library_, wire::kSpareClassText, wire::kAgentClassText),
        ours);
    ours.insert({{wire::kLaunchSocketVariable, listener_.address()},
                 // Makes the JIT keep its inlining trees. The runtime reads it only as it starts.
                 {"DOTNET_RichDebugInfo", own_variable("DOTNET_RichDebugInfo").value_or("1")}});
    if (with_main_slot_) {
        add_main_profiler(library_, ours);
    }
    return with_way_back(ours);
}

os::Child Launcher::start(const std::vector<std::string>& command, const os::Signals& signals,
                          os::Variables variables) const {
    os::ignore_sampling_signal();
    return {command, environment(std::move(variables)), signals};
}

} // namespace clrscope::target
