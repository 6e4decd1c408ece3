#include "cli/commands.h"
#include "support/error.h"

namespace clrscope::cli {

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
    };
    const auto arguments = std::make_shared<Arguments>();
    options.required_text({"PROCESS", " ", "A process id, or a name from `clrscope ps`"},
                          arguments->process);
    options.duration(
        {"-d,--duration", "TIME", "Stop after this long, such as 30s (default: at Ctrl-C)"},
        [arguments](Nanos time) { arguments->duration = time; });
    options.recording(arguments->request);
    return [arguments] {
        check_attach(arguments->request.sampling, arguments->duration);
        jobs::record(arguments->request, arguments->process, arguments->duration);
        return 0;
    };
}

} // namespace clrscope::cli
