#include "base/patterns.h"
#include "cli/commands.h"
#include "cli/quantities.h"
#include "profile/process_names.h"
#include "support/error.h"

namespace clrscope::cli {
namespace {

void add_dump_wish(jobs::DumpConditions& conditions, const std::string& text) {
    const std::string value = text.substr(text.find(':') + 1);
    const uint64_t size = text.starts_with("memory:") ? parse_size(value).value_or(0) : 0;
    if (text == "crash") {
        conditions.crash = true;
    } else if (size != 0) {
        conditions.memory = size;
    } else if (text.starts_with("exception:") && !value.empty() &&
               value.size() <= Patterns::kLongest &&
               conditions.exceptions.size() < Patterns::kMost) {
        conditions.exceptions.push_back(value);
    } else {
        throw UsageError(fmt::format("--dump-on: '{}' is no trigger. Write it like crash, "
                                     "exception:TimeoutException or memory:2GB.",
                                     text));
    }
}

} // namespace

Action run_command(Options options) {
    struct Arguments {
        jobs::RecordingRequest request;
        jobs::DumpConditions dumps;
        std::vector<std::string> command;
    };
    const auto arguments = std::make_shared<Arguments>();
    options.recording(arguments->request);
    options.texts(
        {"--dump-on", "crash|exception:TYPE|memory:SIZE",
         "Take a dump then, and analyse it; may be repeated"},
        [own = arguments.get()](const std::string& text) { add_dump_wish(own->dumps, text); });
    options.flag("--tests", arguments->request.sampling.tests,
                 "Time and allocations by test; the default for `dotnet test`");
    options.command_line(arguments->command);
    return [arguments] {
        capture::Sampling& what = arguments->request.sampling;
        // A method can be rewritten for only one purpose.
        const bool excludes_tests = what.has(wire::kAllocExact | wire::kCalls);
        if (what.tests && excludes_tests) {
            throw UsageError("--tests does not work with --alloc-exact or --calls. Leave one out.");
        }
        what.tests = what.tests || (!excludes_tests && profile::runs_tests(arguments->command));
        if (what.has(wire::kAllocExact) && what.has(wire::kContexts | wire::kRequests)) {
            throw UsageError("--alloc-exact would read the awaiters and the request for every "
                             "object, which is too slow to be of use. Use --alloc.");
        }
        what.trap = !arguments->dumps.exceptions.empty();
        return jobs::run(arguments->request, arguments->dumps, arguments->command);
    };
}

} // namespace clrscope::cli
