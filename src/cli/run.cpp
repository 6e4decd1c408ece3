#include "cli/commands.h"

namespace clrscope::cli {

Action run_command(Options options) {
    struct Arguments {
        jobs::RecordingRequest request;
        std::vector<std::string> command;
    };
    const auto arguments = std::make_shared<Arguments>();
    options.recording(arguments->request);
    options.command_line(arguments->command);
    return [arguments] { return jobs::run(arguments->request, arguments->command); };
}

} // namespace clrscope::cli
