#include "cli/commands.h"
#include "reports/event_report.h"
#include "reports/wording.h"

namespace clrscope::cli {

Action events_command(Options options) {
    struct Arguments {
        jobs::AnalysisRequest request;
        reports::EventQuery query;
    };
    const auto arguments = std::make_shared<Arguments>();
    reports::EventQuery& query = arguments->query;
    options.required_text({"FILE", " ", "A recording, a .nettrace file or an ETW trace"},
                          arguments->request.path);
    options.flag("--count", query.count, "Print how many there are of each name");
    options.flag("--json", query.json, "Print JSON");
    options.text({"--name", "GLOB", "Only events with this in their name, such as JIT"},
                 query.name);
    options.text({"--text", "GLOB", "Only events with this in their details"}, query.text);
    options.selection(arguments->request);
    return [arguments] {
        jobs::AnalysisRequest& request = arguments->request;
        request.events = arguments->query.count && arguments->query.text.empty()
                             ? formats::EventUse::Counts
                             : formats::EventUse::Details;
        const profile::Profile profile = jobs::read_profile(request);
        const profile::Selection selection = select_threads(profile, request.filter);
        jobs::check_start(request.filter, totals_of(profile, selection).end);
        if (const std::string tools = reports::tools_left_out(profile, selection); !tools.empty()) {
            print_note(tools);
        }
        formats::Output out;
        reports::write_events(profile, selection, arguments->query, out);
        out.flush();
        return 0;
    };
}

} // namespace clrscope::cli
