#include "serve/mcp/tools.h"

#include "jobs/recording_steps.h"
#include "os/files.h"
#include "profile/metric.h"
#include "serve/mcp/parameters.h"
#include "serve/random_token.h"

#include <filesystem>

namespace clrscope::serve::mcp {
namespace {

struct Tool {
    std::string name;
    std::string description;
    bool touches_process = false;
    std::vector<Parameter> parameters = {};
    // The start of its command. Its positional parameters follow, in their order.
    std::vector<std::string> words = {};
    std::string hiding = {}; // the option that keeps strings from the heap out
    std::string ending = {}; // of the file that it writes
};

std::vector<Parameter> operator+(std::vector<Parameter> some, const std::vector<Parameter>& more) {
    some.insert(some.end(), more.begin(), more.end());
    return some;
}

Parameter file(const std::string& name, const std::string& what) {
    return {name, Parameter::File, "", "The path of " + what, true};
}

Parameter process() {
    return {"pid", Parameter::Number, "", "A process id from list_processes", true, {}, INT32_MAX};
}

Parameter rows(const std::string& option) {
    return {"rows", Parameter::Number, option, "How many rows each table has", false, {}, 1000};
}

std::vector<Parameter> filters() {
    std::vector<std::string> metrics;
    for (const profile::Metric& metric : profile::all_metrics()) {
        metrics.emplace_back(metric.name);
    }
    return {
        {"metric", Parameter::Text, "--metric", "Default: the first one recorded", false, metrics},
        {"thread", Parameter::Text, "--thread", "Only threads with this id, or name pattern"},
        {"endpoint", Parameter::Text, "--endpoint", "Only requests to endpoints like 'GET /a/*'"},
        {"test", Parameter::Text, "--test", "Only the tests that match this pattern"},
        {"region", Parameter::Text, "--region", "Only the regions that match this pattern"},
        {"label", Parameter::Text, "--label", "Only the work with this label, like tenant=a"},
        {"process", Parameter::Text, "--process", "Only processes with this id, or name pattern"},
        {"from", Parameter::Text, "--from", "Only from this long after the start, like 2s"},
        {"to", Parameter::Text, "--to", "Only until this long after the start"},
        rows("--top")};
}

Parameter dump_question(bool shows_values) {
    Parameter question{"question",
                       Parameter::Subcommand,
                       "",
                       "analyze names the cause of a hang or a crash, and is the default. The "
                       "others show one subject in full.",
                       false,
                       {"analyze", "threads", "locks", "async", "requests", "exceptions",
                        "threadpool", "modules"}};
    if (shows_values) {
        question.choices.insert(question.choices.end(), {"frames", "async-locals"});
    }
    return question;
}

Parameter heap_question(bool shows_values) {
    Parameter question{"question",
                       Parameter::Subcommand,
                       "",
                       "findings: known kinds of leaks. stats: bytes by type. dominators: what "
                       "retains most. why: the paths from GC roots to the subject. objects: those "
                       "of a type. sql: the subject is a SELECT over objects(address, type, size, "
                       "retained, generation, reachable), refs(source, target, field) and "
                       "roots(address, kind, name).",
                       true,
                       {"findings", "stats", "dominators", "why", "objects", "sql"}};
    if (shows_values) {
        question.description += " inspect: the fields of an object. statics: the static fields of "
                                "a type. strings: duplicate strings.";
        question.choices.insert(question.choices.end(), {"inspect", "statics", "strings"});
    }
    return question;
}

std::vector<Tool> all_tools(bool shows_values) {
    constexpr uint32_t kLongestRecording = 600;
    const Parameter recording = file("file", "a recording, a .nettrace file or another profile");
    const Parameter what{"what",
                         Parameter::Flags,
                         "",
                         "Default: cpu. For a slow service take all, for a leak live, and for "
                         "waiting threads locks. all, io and awaits slow a busy service down.",
                         false,
                         {"cpu", "wall", "alloc", "live", "nativemem", "gc", "locks", "exceptions",
                          "async", "awaits", "requests", "io", "all"}};
    return {
        {"list_processes",
         "Lists the .NET processes of this machine, with their ids.",
         false,
         {},
         {"ps"}},
        {"record",
         "Records a running .NET process into a new file, and returns a summary with the costliest "
         "lines. The process keeps running. Pass the file to report, show_function or compare.",
         true,
         {process(),
          {"seconds",
           Parameter::Seconds,
           "--duration",
           "For how long",
           true,
           {},
           kLongestRecording},
          what},
         {"record"},
         "--no-messages",
         ".clrscope"},
        {"report",
         "Ranks where the time or the memory of a recording went: findings first, then the "
         "program's own lines, with file and line.",
         false,
         std::vector{recording} + filters(),
         {"report"},
         "--no-messages"},
        {"show_function",
         "Shows the callers, the callees and the cost of each source line of one function in a "
         "recording.",
         false,
         std::vector<Parameter>{recording,
                                {"function", Parameter::Text, "--function",
                                 "Its name or the end of that, like Cart.Add", true}} +
             filters(),
         {"report"},
         "--no-messages"},
        {"compare",
         "Compares two recordings of the same work, and ranks the changes that are statistically "
         "significant.",
         false,
         std::vector{file("old", "the earlier recording"), file("new", "the later one")} +
             filters(),
         {"diff"},
         "--no-messages"},
        {"analyze_dump",
         "Finds out from a core dump why a process hung or crashed.",
         false,
         {dump_question(shows_values), file("file", "an ELF core dump"), rows("--limit")},
         {"dump"},
         "--no-values"},
        {"analyze_process",
         "Finds out why a running process hangs. It stops the process while it reads it, which "
         "usually takes under a second.",
         true,
         {dump_question(shows_values), process(), rows("--limit")},
         {"dump"},
         "--no-values"},
        {"snapshot_heap",
         "Saves the managed heap of a running process into a new file, with a short pause. Pass "
         "the file to ask_heap or compare_heaps.",
         true,
         {process()},
         shows_values ? std::vector<std::string>{"snapshot", "--values"}
                      : std::vector<std::string>{"snapshot"},
         "",
         ".clrheap"},
        {"ask_heap",
         "Answers a question about what fills a managed heap, and what keeps it alive.",
         false,
         {heap_question(shows_values),
          file("file", "a snapshot, a core dump or a .gcdump file"),
          {"subject", Parameter::Text, "", "A type like Shop.Order, an address, or the query"},
          rows("--limit")},
         {"heap"},
         "--no-values"},
        {"compare_heaps",
         "Shows which types have grown between two heaps, and who holds them.",
         false,
         {file("old", "the earlier snapshot or core dump"), file("new", "the later one"),
          rows("--limit")},
         {"heap", "diff"},
         "--no-values"},
        {std::string(kPageTool),
         "Returns another page of a long answer.",
         false,
         {{"answer",
           Parameter::Number,
           "",
           "The number that its first page gave",
           true,
           {},
           INT32_MAX},
          {"page", Parameter::Number, "", "From 1", true, {}, INT32_MAX}}},
    };
}

Tool tool_named(bool shows_values, const std::string& name) {
    const std::vector<Tool> tools = all_tools(shows_values);
    const auto found = std::ranges::find(tools, name, &Tool::name);
    return found != tools.end() ? *found : Tool{};
}

// Several calls can be under way, so the time alone does not make it new.
std::string new_file(const Settings& settings, const Json& pid, const std::string& ending) {
    namespace files = std::filesystem;
    std::error_code error;
    if (files::create_directories(settings.folder, error)) {
        files::permissions(settings.folder, files::perms::owner_all, error);
    }
    if (error) {
        fail("cannot make the folder {}: {}. Start the server with another --folder.",
             settings.folder, error.message());
    }
    return (files::path(settings.folder) /
            jobs::fresh_path({pid.dump()}, fmt::format("-{:.6}{}", random_token(), ending)))
        .string();
}

} // namespace

Json tool_list(const Settings& settings) {
    Json list = Json::array();
    for (const Tool& tool : all_tools(settings.shows_values)) {
        list.push_back({{"name", tool.name},
                        {"description", tool.description},
                        {"inputSchema", schema_of(tool.parameters)},
                        {"annotations",
                         {{"readOnlyHint", !tool.touches_process},
                          {"destructiveHint", false},
                          {"idempotentHint", !tool.touches_process},
                          {"openWorldHint", false}}}});
    }
    return list;
}

bool is_tool(const std::string& name) {
    return !tool_named(false, name).name.empty();
}

void check_arguments(const Settings& settings, const std::string& tool, const Json& arguments) {
    check_against(tool_named(settings.shows_values, tool).parameters, arguments);
}

Command command_for(const Settings& settings, const std::string& tool, const Json& arguments) {
    const Tool own = tool_named(settings.shows_values, tool);
    Command command{own.words};
    std::vector<std::string> positional;
    for (const Parameter& parameter : own.parameters) {
        add_words(parameter, arguments, command.words, positional);
    }
    if (!settings.shows_values && !own.hiding.empty()) {
        command.words.push_back(own.hiding);
    }
    if (!settings.runtime.empty() && (own.words[0] == "dump" || own.words[0] == "heap")) {
        command.words.insert(command.words.end(), {"--runtime", settings.runtime});
    }
    if (!own.ending.empty()) {
        command.written = new_file(settings, arguments["pid"], own.ending);
        command.words.insert(command.words.end(), {"--output", command.written});
    }
    command.words.insert(command.words.end(), positional.begin(), positional.end());
    return command;
}

} // namespace clrscope::serve::mcp
