#include "cli/commands.h"

namespace clrscope::cli {

std::vector<Command> all_commands() {
    std::vector<Command> all{
        {"ps", "List the .NET processes", ps_command},
        {"run", "Start a command and record every .NET process in it", run_command, false,
         jobs::kOwnFailure},
        {"record", "Record a running process", record_command},
        {"top", "Watch a running process live", top_command},
        {"watch", "Record the .NET processes of this host all the time", watch_command, true},
        {"doctor", "Tell what will work here, what will not, and the fix", doctor_command},
        {"report", "Show where the time or the memory of a recording went", report_command},
        {"diff", "Compare two profiles, and tell change from noise", diff_command},
        {"export", "Write a recording or a heap in another tool's format", export_command},
        {"view", "Explore a recording, a heap, a core or a process in the browser", view_command},
        {"events", "List or count the events of a recording", events_command},
        {"snapshot", "Save the managed heap of a process, with a short pause", snapshot_command},
        {"heap", "Show what fills a managed heap and what holds it", nullptr},
        {"dump", "Find out why a process hangs or has crashed", nullptr},
        {"gc-run", "Start a command on a GC that makes memory bugs show", gc_run_command, true,
         jobs::kOwnFailure},
        {"mcp", "Serve an assistant, with the Model Context Protocol on stdio", mcp_command},
        {"schema", "Print the SQL that makes the tables in ClickHouse", schema_command},
    };
    for (const auto& [group, members] :
         {std::pair("heap", heap_commands()), {"dump", dump_commands()}}) {
        const auto place = std::ranges::find(all, std::string_view(group), &Command::name);
        all.insert(place + 1, members.begin(), members.end());
    }
    return all;
}

} // namespace clrscope::cli
