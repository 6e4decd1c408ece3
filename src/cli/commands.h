#pragma once

// Each command adds itself to the parser, and returns what to do when it is chosen.

#include "jobs/analyse.h"
#include "jobs/recording.h"
#include "runtime/dac_search.h"

#include <functional>
#include <span>

namespace CLI { // NOLINT(readability-identifier-naming): the library's name
class App;
} // namespace CLI

namespace clrscope::cli {

// One command's part of the parser.
class Options {
public:
    Options(CLI::App& app, const std::vector<std::string>& after_separator)
        : app_(&app), after_separator_(&after_separator) {}

    struct Spelling {
        std::string names;
        std::string value; // what the help calls it
        std::string help;
    };

    void flag(const std::string& names, bool& target, const std::string& help);
    void flag(const std::string& names, const std::function<void()>& set, const std::string& help);
    void text(const Spelling& spelling, std::string& target);
    void texts(const Spelling& spelling, const std::function<void(const std::string&)>& take);
    void required_text(const Spelling& spelling, std::string& target);
    void choice(const Spelling& spelling, std::string& target,
                const std::vector<std::string>& choices);
    void required_choice(const Spelling& spelling, std::string& target,
                         const std::vector<std::string>& choices);
    void number(const Spelling& spelling, uint32_t& target, uint32_t most);
    void duration(const Spelling& spelling, const std::function<void(Nanos)>& take);
    void size(const Spelling& spelling, uint64_t& target);
    void words(const Spelling& spelling, std::vector<std::string>& target);
    void web_address(const Spelling& spelling, std::string& target);
    void folder(const Spelling& spelling, std::string& target);
    void folders(const Spelling& spelling, std::vector<std::string>& target);
    // The words after "--".
    void command_line(std::vector<std::string>& target);
    // After parsing: the command as a shell would take it, without these options.
    std::string as_given(const std::vector<std::string>& left_out) const;

    // Groups that several commands share.
    void symbols(symbols::SymbolSources& sources);
    void sources(symbols::SourceChoice& choice);
    void file_choice(runtime::FileChoice& files);
    void sampling(capture::Sampling& what);
    void recording(jobs::RecordingRequest& request);
    // `prefix` starts the names of its options.
    void query(store::Query& query, const std::string& prefix);
    void selection(jobs::AnalysisRequest& request);
    void analysis(jobs::AnalysisRequest& request);

private:
    CLI::App* app_;
    const std::vector<std::string>* after_separator_;
};

// Throws UsageError if a running process cannot be recorded so.
void check_attach(const capture::Sampling& what, std::optional<Nanos> duration);

// Returns the exit status.
using Action = std::function<int()>;

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

// One without `declare` is a group, and those whose name starts with its own are in it.
struct Command {
    const char* name;
    const char* summary;
    std::function<Action(Options)> declare;
    bool needs_linux = false;
    int failure_status = kFailed;
};

std::vector<Command> all_commands();
std::vector<Command> heap_commands();
std::vector<Command> dump_commands();

Action ps_command(Options options);
Action run_command(Options options);
Action record_command(Options options);
Action top_command(Options options);
Action watch_command(Options options);
Action doctor_command(Options options);
Action schema_command(Options options);
Action report_command(Options options);
Action export_command(Options options);
Action diff_command(Options options);
Action view_command(Options options);
Action events_command(Options options);
Action snapshot_command(Options options);
Action gc_run_command(Options options);
Action mcp_command(Options options);

// Parses the command line and runs the command, whose exit status it returns. Before that it sets
// the status for a failure of that command.
int dispatch(std::span<char*> arguments, int& failure_status);

} // namespace clrscope::cli
