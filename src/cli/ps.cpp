#include "base/system.h"
#include "cli/commands.h"
#include "profile/process_names.h"
#include "reports/json_report.h"
#include "target/discovery.h"

#include <nlohmann/json.hpp>

namespace clrscope::cli {
namespace {

constexpr size_t kLongestCommand = 100;

std::string status_of(const target::DotnetProcess& process) {
    return process.obstacle.empty() ? "ready" : process.obstacle;
}

void write_processes_as_json(const target::ProcessList& list, formats::Output& out) {
    auto json = nlohmann::ordered_json::array();
    for (const target::DotnetProcess& process : list.processes) {
        const os::Process& target = process.target;
        json.push_back({{"pid", target.pid},
                        {"name", profile::program_name(target.arguments)},
                        {"user", target.user_name()},
                        {"runtime", process.runtime},
                        {"status", status_of(process)},
                        {"command", profile::command_line(target.arguments)}});
    }
    reports::write_json(json, out);
}

void write_processes_as_table(const target::ProcessList& list, formats::Output& out) {
    constexpr std::string_view kRow = "{:>7}  {:<20}  {:<10}  {:<8}  {:<15}  {}\n";
    out.print(kRow, "PID", "NAME", "USER", ".NET", "STATUS", "COMMAND");
    for (const target::DotnetProcess& process : list.processes) {
        const os::Process& target = process.target;
        out.print(kRow, target.pid, printable(profile::program_name(target.arguments)),
                  printable(target.user_name()), printable(process.runtime), status_of(process),
                  printable(profile::command_line(target.arguments), kLongestCommand));
    }
}

} // namespace

Action ps_command(Options options) {
    const auto json = std::make_shared<bool>(false);
    options.flag("--json", *json, "Print JSON");
    return [json] {
        const target::ProcessList list = target::list_dotnet_processes();
        formats::Output out;
        (*json ? write_processes_as_json : write_processes_as_table)(list, out);
        out.flush();
        if (list.unreadable_hosts != 0) {
            note("{} of other users not shown; run as {} to see them",
                 counted(list.unreadable_hosts, "dotnet process", "es"),
                 kIsWindows ? "their user" : "root");
        } else if (list.processes.empty()) {
            note("no .NET process is running");
        }
        return 0;
    };
}

} // namespace clrscope::cli
