// The parser, and the way from errors to exit statuses.

#include "cli/commands.h"
#include "cli/duration.h"
#include "cli/manual.h"
#include "os/descriptors.h"
#include "os/own_process.h"
#include "support/error.h"
#include "support/http.h"
#include "support/text.h"
#include "version.h"

#include <CLI/CLI.hpp>

namespace clrscope::cli {

void Options::flag(const std::string& names, bool& target, const std::string& help) {
    app_->add_flag(names, target, help);
}

void Options::text(const Spelling& spelling, std::string& target) {
    app_->add_option(spelling.names, target, spelling.help)->option_text(spelling.value);
}

void Options::texts(const Spelling& spelling, const std::function<void(const std::string&)>& take) {
    const auto take_all = [take](const std::vector<std::string>& texts) {
        std::ranges::for_each(texts, take);
    };
    app_->add_option_function<std::vector<std::string>>(spelling.names, take_all, spelling.help)
        ->option_text(spelling.value)
        ->allow_extra_args(false);
}

void Options::words(const Spelling& spelling, std::vector<std::string>& target) {
    app_->add_option(spelling.names, target, spelling.help)->option_text(spelling.value);
}

void Options::required_text(const Spelling& spelling, std::string& target) {
    app_->add_option(spelling.names, target, spelling.help)
        ->option_text(spelling.value)
        ->required();
}

void Options::choice(const Spelling& spelling, std::string& target,
                     const std::vector<std::string>& choices) {
    app_->add_option(spelling.names, target, spelling.help)
        ->option_text(spelling.value)
        ->check(CLI::IsMember(choices));
}

void Options::required_choice(const Spelling& spelling, std::string& target,
                              const std::vector<std::string>& choices) {
    app_->add_option(spelling.names, target, spelling.help)
        ->option_text(spelling.value)
        ->required()
        ->check(CLI::IsMember(choices));
}

void Options::number(const Spelling& spelling, uint32_t& target, uint32_t most) {
    app_->add_option(spelling.names, target, spelling.help)
        ->option_text(spelling.value)
        ->check(CLI::Range(1U, most));
}

void Options::duration(const Spelling& spelling, const std::function<void(Nanos)>& take) {
    const auto parse = [take, names = spelling.names](const std::string& text) {
        const auto time = parse_duration(text);
        if (!time) {
            throw UsageError(fmt::format(
                "{}: '{}' is not a duration. Write it like 500ms, 30s or 5m.", names, text));
        }
        take(*time);
    };
    app_->add_option_function<std::string>(spelling.names, parse, spelling.help)
        ->option_text(spelling.value);
}

void Options::web_address(const Spelling& spelling, std::string& target) {
    const auto check = [](const std::string& text) -> std::string {
        return is_web_address(text) ? "" : "it must start with http:// or https://";
    };
    app_->add_option(spelling.names, target, spelling.help)
        ->option_text(spelling.value)
        ->check(check);
}

void Options::folder(const Spelling& spelling, std::string& target) {
    app_->add_option(spelling.names, target, spelling.help)
        ->option_text(spelling.value)
        ->check(CLI::ExistingDirectory);
}

void Options::folders(const Spelling& spelling, std::vector<std::string>& target) {
    app_->add_option(spelling.names, target, spelling.help)
        ->option_text(spelling.value)
        ->allow_extra_args(false)
        ->check(CLI::ExistingDirectory);
}

void Options::command_line(std::vector<std::string>& target) {
    // CLI11 would take words apart, as "[a,b]" into two, so it is not shown those after "--".
    target = *after_separator_;
    app_->footer(fmt::format("The command to run comes last:  clrscope {} [OPTIONS] -- COMMAND...",
                             app_->get_name()));
    app_->prefix_command();
    app_->callback([app = app_, &target] {
        if (const auto words = app->remaining(); !words.empty() || target.empty()) {
            throw UsageError(
                !words.empty() && words[0].starts_with('-')
                    ? fmt::format("unknown option {}. See `clrscope {} --help`.", words[0],
                                  app->get_name())
                    : fmt::format(
                          "put the command after --, as in `clrscope {} -- dotnet App.dll`.",
                          app->get_name()));
        }
    });
}

namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

// One without `declare` is a group, and those whose name starts with its own are in it.
struct Command {
    const char* name;
    const char* summary;
    Action (*declare)(Options);
    int failure_status;
};

constexpr std::array<Command, 41> kCommands{{
    {"ps", "List the .NET processes", ps_command, kFailed},
    {"run", "Start a command and record every .NET process in it", run_command, jobs::kOwnFailure},
    {"record", "Record a running process", record_command, kFailed},
    {"top", "Watch a running process live", top_command, kFailed},
    {"watch", "Record the .NET processes of this host all the time", watch_command, kFailed},
    {"doctor", "Tell what will work here, what will not, and the fix", doctor_command, kFailed},
    {"report", "Show where the time or the memory of a recording went", report_command, kFailed},
    {"diff", "Compare two profiles, and tell change from noise", diff_command, kFailed},
    {"export", "Write a recording or a heap in another tool's format", export_command, kFailed},
    {"view", "Explore a recording, a heap, a core or a process in the browser", view_command,
     kFailed},
    {"events", "List or count the events of a recording", events_command, kFailed},
    {"snapshot", "Save the managed heap of a process, with a short pause", snapshot_command,
     kFailed},
    {"heap", "Show what fills a managed heap and what holds it", nullptr, kFailed},
    {"heap stats", "Count objects and bytes by type", heap_stats_command, kFailed},
    {"heap findings", "Look for known kinds of leaks and waste", heap_findings_command, kFailed},
    {"heap dominators", "Show which objects retain most", heap_dominators_command, kFailed},
    {"heap why", "Show the paths that keep objects alive", heap_why_command, kFailed},
    {"heap diff", "Show what grew, and who holds it", heap_diff_command, kFailed},
    {"heap objects", "List the objects of a type", heap_objects_command, kFailed},
    {"heap inspect", "Show the fields and items of an object", heap_inspect_command, kFailed},
    {"heap strings", "List duplicate strings", heap_strings_command, kFailed},
    {"heap regions", "Show generations, regions and free space", heap_regions_command, kFailed},
    {"heap handles", "Count the GC handles", heap_handles_command, kFailed},
    {"heap verify", "Look for corrupt objects", heap_verify_command, kFailed},
    {"heap sql", "Query the heap with SQL", heap_sql_command, kFailed},
    {"dump", "Find out why a process hangs or has crashed", nullptr, kFailed},
    {"dump analyze", "Name the cause of a hang or a crash", dump_analyze_command, kFailed},
    {"dump threads", "Show the stacks of the threads, with equal ones merged", dump_threads_command,
     kFailed},
    {"dump locks", "Show who holds each lock, and who waits", dump_locks_command, kFailed},
    {"dump async", "Show the stacks of pending awaits", dump_async_command, kFailed},
    {"dump async-locals", "Show the async locals of threads and pending tasks",
     dump_async_locals_command, kFailed},
    {"dump exceptions", "Show the exceptions of threads and in the heap", dump_exceptions_command,
     kFailed},
    {"dump threadpool", "Show the pool's threads, queued work and timers", dump_threadpool_command,
     kFailed},
    {"dump stack-objects", "List the objects on a thread's stack", dump_stack_objects_command,
     kFailed},
    {"dump modules", "List the assemblies and libraries", dump_modules_command, kFailed},
    {"dump il", "Show the IL of a method", dump_il_command, kFailed},
    {"dump disassemble", "Show the machine code of a function", dump_disassemble_command, kFailed},
    {"dump memory", "Show raw bytes, and what they point to", dump_memory_command, kFailed},
    {"dump capture", "Write a core of a running process", dump_capture_command, kFailed},
    {"gc-run", "Start a command on a collector that makes memory bugs show", gc_run_command,
     jobs::kOwnFailure},
    {"schema", "Print the SQL that makes the tables in ClickHouse", schema_command, kFailed},
}};

void describe(const CLI::App& app, const std::string& name, Manual& manual) {
    Manual::Page page{name, app.get_description(), {}, {}};
    for (const CLI::Option* option : app.get_options()) {
        std::vector<std::string> names;
        std::ranges::transform(option->get_snames(), std::back_inserter(names),
                               [](const auto& own) { return "-" + own; });
        std::ranges::transform(option->get_lnames(), std::back_inserter(names),
                               [](const auto& own) { return "--" + own; });
        page.options.push_back({names,
                                names.empty() ? option->get_name() : option->get_option_text(),
                                option->get_description()});
    }
    const std::vector<const CLI::App*> inner =
        app.get_subcommands(std::function<bool(const CLI::App*)>());
    std::ranges::transform(inner, std::back_inserter(page.commands), &CLI::App::get_name);
    manual.pages.push_back(std::move(page));
    for (const CLI::App* each : inner) {
        describe(*each, name + " " + each->get_name(), manual);
    }
}

int dispatch(std::span<char*> arguments, int& failure_status) {
    if (os::page_size() != kPage) {
        fail("this kernel has pages of {} KB, and clrscope counts in pages of 4 KB. Boot a kernel "
             "that has those.",
             os::page_size() / 1024);
    }
    CLI::App app("Profiles .NET 8 to 11 programs on Linux, and analyses their heaps and dumps.",
                 "clrscope");
    app.set_version_flag("--version", "clrscope " + std::string(kVersion));
    app.require_subcommand(0, 1);
    std::vector<std::string> words(arguments.begin() + 1, arguments.end());
    std::vector<std::string> command_line;
    if (const auto separator = std::ranges::find(words, "--");
        separator != words.end() && (words[0] == "run" || words[0] == "gc-run")) {
        command_line.assign(separator + 1, words.end());
        words.erase(separator, words.end());
    }
    std::vector<Action> actions;
    std::vector<CLI::App*> parsers;
    for (const Command& command : kCommands) {
        const std::vector<std::string> name = split(command.name, ' ');
        CLI::App* group = name.size() == 1 ? &app : app.get_subcommand(name[0]);
        parsers.push_back(group->add_subcommand(name.back(), command.summary));
        actions.push_back(command.declare == nullptr
                              ? Action()
                              : command.declare(Options(*parsers.back(), command_line)));
    }
    std::string form;
    CLI::App* manual =
        app.add_subcommand("generate", "Print a completion script for a shell, or the man page");
    Options(*manual, command_line)
        .required_choice({"FORM", " ", "bash, zsh, fish or man"}, form,
                         {"bash", "zsh", "fish", "man"});
    try {
        std::ranges::reverse(words);
        app.parse(words);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        std::string chosen = manual->parsed() ? "generate " : "";
        for (size_t index = 0; index < kCommands.size(); ++index) {
            chosen = parsers[index]->parsed() ? kCommands[index].name + std::string(" ") : chosen;
        }
        throw UsageError(fmt::format("{}. See `clrscope {}--help`.", error.what(), chosen));
    }
    for (size_t index = 0; index < kCommands.size(); ++index) {
        if (parsers[index]->parsed() && actions[index]) {
            failure_status = kCommands[index].failure_status;
            return actions[index]();
        }
    }
    if (manual->parsed()) {
        Manual whole;
        describe(app, app.get_name(), whole);
        write_manual(whole, form);
        return 0;
    }
    std::cerr << app.help();
    return kWrongUsage;
}

} // namespace
} // namespace clrscope::cli

int main(int count, char** arguments) {
    using namespace clrscope;
    os::occupy_standard_streams();
    int failure_status = cli::kFailed;
    try {
        return cli::dispatch({arguments, static_cast<size_t>(count)}, failure_status);
    } catch (const UsageError& error) {
        print_note(error.what());
        return cli::kWrongUsage;
    } catch (const std::bad_alloc&) {
        print_note(
            "out of memory. Use a larger machine, or narrow a recording with --from and --to.");
    } catch (const std::exception& error) {
        print_note(error.what());
    }
    return failure_status;
}
