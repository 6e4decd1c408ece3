#include "serve/view.h"

#include "cli/commands.h"

namespace clrscope::cli {

Action view_command(Options options) {
    const auto request = std::make_shared<serve::ViewRequest>();
    options.required_text({"TARGET", " ",
                           "A recording, a snapshot, a core, the folder of a `watch`, a ClickHouse "
                           "address, or the id or name of a process"},
                          request->target);
    options.text({"--baseline", "FILE", "An earlier recording, snapshot or core to compare with"},
                 request->baseline);
    options.number({"--port", "N", "Listen on this port of 127.0.0.1 (default: a free one)"},
                   request->port, UINT16_MAX);
    options.flag("--no-browser", request->no_browser, "Only print the address");
    options.text(
        {"--group-by", "LABEL", "Put each stack under a frame for its value of this label"},
        request->group_by);
    options.flag("--control", request->is_controlled, "For programs: end when stdin is closed");
    options.sources(request->sources);
    options.query(request->query, "");
    options.query(request->old_query, "old-");
    options.symbols(request->recording.symbols);
    options.file_choice(request->files);
    options.flag("--salvage", request->salvage, "Read a corrupt recording up to the damage");
    options.duration({"-d,--duration", "TIME", "Record a process for this long (default: 15m)"},
                     [request](Nanos time) { request->duration = time; });
    options.text({"-o,--output", "FILE", "Keep the recording of a process here"},
                 request->recording.output);
    options.sampling(request->recording.sampling);
    return [request]() -> int {
        check_attach(request->recording.sampling, request->duration);
        serve::view(*request);
    };
}

} // namespace clrscope::cli
