#include "jobs/top.h"

#include "cli/commands.h"
#include "support/error.h"

namespace clrscope::cli {

Action top_command(Options options) {
    const auto request = std::make_shared<jobs::TopRequest>();
    options.required_text({"PROCESS", " ", "A process id, or a name from `clrscope ps`"},
                          request->process);
    options.duration({"-d,--duration", "TIME", "Stop after this long (default: at q or Ctrl-C)"},
                     [request](Nanos time) { request->duration = time; });
    options.duration({"--interval", "TIME", "Between two views, from 500ms to 1m (default 1s)"},
                     [request](Nanos time) { request->interval = time; });
    options.number({"--top", "N", "Rows in each table (default: what fits, or 10)"}, request->rows,
                   10'000);
    options.flag("--plain", request->plain, "One view after the other, as into a pipe");
    options.flag("--json", request->json, "One line of JSON for each view");
    options.texts({"--counters", "GLOB",
                   "These event sources and meters (default: the program's own); may be repeated"},
                  [request](const std::string& text) { request->counters.push_back(text); });
    options.flag("--no-counters", request->no_counters, "Turn no counter or meter on");
    options.flag("--no-io", request->no_io, "Leave out requests and outgoing operations");
    return [request] {
        if (request->interval < 500 * kMillisecond || request->interval > 60 * kSecond) {
            throw UsageError("--interval must be from 500ms to 1m.");
        }
        if (request->duration && *request->duration < request->interval + kSecond) {
            throw UsageError(
                "-d must be a second longer than --interval, or there is nothing to show.");
        }
        jobs::top(*request);
        return 0;
    };
}

} // namespace clrscope::cli
