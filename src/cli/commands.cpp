#include "cli/commands.h"

namespace clrscope::cli {
namespace {

constexpr auto kCommands = std::to_array<Command>({
    {"ps", "List the .NET processes", ps_command},
    {"run", "Start a command and record every .NET process in it", run_command, jobs::kOwnFailure},
    {"record", "Record a running process", record_command},
    {"top", "Watch a running process live", top_command},
    {"watch", "Record the .NET processes of this host all the time", watch_command},
    {"doctor", "Tell what will work here, what will not, and the fix", doctor_command},
    {"report", "Show where the time or the memory of a recording went", report_command},
    {"diff", "Compare two profiles, and tell change from noise", diff_command},
    {"export", "Write a recording or a heap in another tool's format", export_command},
    {"view", "Explore a recording, a heap, a core or a process in the browser", view_command},
    {"events", "List or count the events of a recording", events_command},
    {"snapshot", "Save the managed heap of a process, with a short pause", snapshot_command},
    {"heap", "Show what fills a managed heap and what holds it", nullptr},
    {"heap stats", "Count objects and bytes by type", heap_stats_command},
    {"heap findings", "Look for known kinds of leaks and waste", heap_findings_command},
    {"heap dominators", "Show which objects retain most", heap_dominators_command},
    {"heap why", "Show the paths that keep objects alive", heap_why_command},
    {"heap diff", "Show what grew, and who holds it", heap_diff_command},
    {"heap objects", "List the objects of a type", heap_objects_command},
    {"heap inspect", "Show the fields and items of an object", heap_inspect_command},
    {"heap strings", "List duplicate strings", heap_strings_command},
    {"heap regions", "Show generations, regions and free space", heap_regions_command},
    {"heap handles", "Count the GC handles", heap_handles_command},
    {"heap verify", "Look for corrupt objects", heap_verify_command},
    {"heap sql", "Query the heap with SQL", heap_sql_command},
    {"dump", "Find out why a process hangs or has crashed", nullptr},
    {"dump analyze", "Name the cause of a hang or a crash", dump_analyze_command},
    {"dump threads", "Show the stacks of the threads, with equal ones merged",
     dump_threads_command},
    {"dump locks", "Show who holds each lock, and who waits", dump_locks_command},
    {"dump async", "Show the stacks of pending awaits", dump_async_command},
    {"dump async-locals", "Show the async locals of threads and pending tasks",
     dump_async_locals_command},
    {"dump exceptions", "Show the exceptions of threads and in the heap", dump_exceptions_command},
    {"dump threadpool", "Show the thread pool's threads, queued work and timers",
     dump_threadpool_command},
    {"dump stack-objects", "List the objects on a thread's stack", dump_stack_objects_command},
    {"dump modules", "List the assemblies and libraries", dump_modules_command},
    {"dump il", "Show the IL of a method", dump_il_command},
    {"dump disassemble", "Show the machine code of a function", dump_disassemble_command},
    {"dump memory", "Show raw bytes, and what they point to", dump_memory_command},
    {"dump capture", "Write a core of a running process", dump_capture_command},
    {"gc-run", "Start a command on a GC that makes memory bugs show", gc_run_command,
     jobs::kOwnFailure},
    {"schema", "Print the SQL that makes the tables in ClickHouse", schema_command},
});

} // namespace

std::span<const Command> all_commands() {
    return kCommands;
}

} // namespace clrscope::cli
