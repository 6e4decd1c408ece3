#include "cli/commands.h"
#include "wire/protocol.h"

namespace clrscope::cli {

void Options::symbols(symbols::SymbolSources& sources) {
    folders({"--symbols", "DIR", "Look here for debug files and PDBs; may be repeated"},
            sources.folders);
    web_address({"--symbol-server", "URL", "Download missing symbols from here, into a cache"},
                sources.server);
}

void Options::recording(jobs::RecordingRequest& request) {
    flag("--cpu", request.cpu, "Where threads use CPU time (the default)");
    flag("--wall", request.wall, "Where every thread is, running or blocked");
    number({"--rate", "HZ", "Samples a second for each thread (default 250)"}, request.rate,
           wire::kHighestRate);
    text({"-o,--output", "FILE", "The recording (default PROGRAM-TIME.clrscope)"}, request.output);
    symbols(request.symbols);
}

void Options::analysis(jobs::AnalysisRequest& request) {
    profile::Filter& filter = request.filter;
    required_text({"FILE", " ", "A recording"}, request.path);
    text({"--metric", "cpu|wall", "What to show (default: the first recorded)"}, filter.metric);
    text({"--process", "PID|GLOB", "Only these processes (default: all but the SDK's tools)"},
         filter.process);
    text({"--thread", "TID|GLOB", "Only these threads"}, filter.thread);
    duration({"--from", "TIME", "Only from this long after the start, such as 2s"},
             [&](Nanos time) { filter.from = time; });
    duration({"--to", "TIME", "Only until this long after the start"},
             [&](Nanos time) { filter.to = time; });
    flag("--addresses", request.addresses, "Show nameless frames as module+0xOFFSET");
    flag("--salvage", request.salvage, "Read a corrupt file up to the damage");
    symbols(request.symbols);
}

} // namespace clrscope::cli
