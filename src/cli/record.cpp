#include "cli/commands.h"
#include "support/error.h"

namespace clrscope::cli {
namespace {

void add_source_of_periods(capture::Sampling& what) {
    if (what.during.empty()) {
        return;
    }
    const size_t slash = what.during.find('/');
    if (slash == std::string::npos || !what.providers.empty() ||
        what.has(~(wire::kCpu | wire::kAlloc | wire::kRegions))) {
        throw UsageError("--during takes an event source and the name of a pair of its events, as "
                         "in Shop/Import, and works only with --cpu and --alloc.");
    }
    what.providers.push_back(capture::parse_provider(what.during.substr(0, slash)));
}

} // namespace

void check_attach(const capture::Sampling& what, std::optional<Nanos> duration) {
    if (duration == 0) {
        throw UsageError("-d must be more than zero. Leave it out to record until Ctrl-C.");
    }
    if (what.has(wire::kAllocExact)) {
        throw UsageError(
            "the runtime reports every allocation only to a profiler that is there from its "
            "start. Use `clrscope run --alloc-exact`, or --alloc here.");
    }
}

Action record_command(Options options) {
    struct Arguments {
        jobs::RecordingRequest request;
        std::string process;
        std::optional<Nanos> duration;
        bool is_controlled = false;
    };
    const auto arguments = std::make_shared<Arguments>();
    options.required_text({"PROCESS", " ", "A process id, or a name from `clrscope ps`"},
                          arguments->process);
    options.duration(
        {"-d,--duration", "TIME", "Stop after this long, such as 30s (default: at Ctrl-C)"},
        [arguments](Nanos time) { arguments->duration = time; });
    options.recording(arguments->request);
    options.text(
        {"--during", "PROVIDER/NAME", "Record only between its events NAMEStart and NAMEStop"},
        arguments->request.sampling.during);
    options.flag("--control", arguments->is_controlled,
                 "For programs: take commands on stdin, and stop when that is closed");
    options.flag("--assertions", arguments->request.sampling.assertions,
                 "For the Clrscope library: every object in an assertion's block; implies --live");
    return [arguments] {
        add_source_of_periods(arguments->request.sampling);
        check_attach(arguments->request.sampling, arguments->duration);
        jobs::record(arguments->request, arguments->process, arguments->duration,
                     arguments->is_controlled);
        return 0;
    };
}

} // namespace clrscope::cli
