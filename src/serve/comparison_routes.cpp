// What has changed since the baseline, as `diff` tells it.

#include "profile/process_names.h"
#include "reports/diff_wording.h"
#include "serve/recording_routes.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::serve {
namespace {

using namespace profile;
using reports::array_of;

std::set<std::string> programs_of(const Analysis& analysis) {
    std::set<std::string> names;
    for (const ProcessId id : analysis.selection.processes) {
        // Another tool's file may not tell.
        if (const Process& process = analysis.profile.processes[id]; process.pid != 0) {
            names.insert(program_name(process.arguments));
        }
    }
    return names;
}

// Each endpoint's duration, cost and operations for one request.
Json endpoint_changes(const RequestComparison& requests, const Request& request) {
    Json all;
    reports::add_request_diff(requests, all);
    Json operations = Json::array();
    for (Json& endpoint : all["endpoints"]) {
        for (Json& each : endpoint["operations"]) {
            if (each["count"]["verdict"] != "same" || each["time"]["verdict"] != "same") {
                each["endpoint"] = endpoint["name"];
                operations.push_back(std::move(each));
            }
        }
        endpoint.erase("operations");
    }
    return {{"endpoints", table_json(request, {"endpoint_changes", "", 15}, all["endpoints"])},
            {"operations", table_json(request, {"operation_changes", "", 10}, operations)},
            {"left_out", requests.left_out}};
}

Json comparison_json(const Subject& subject, const Request& request) {
    const auto difference = subject.difference();
    const Comparison& comparison = difference->comparison;
    const Change total = subject.is_as_diff ? comparison.total
                                            : subject.parts().of(subject.baseline->total(),
                                                                 subject.grouped->total());
    Json findings = Json::array();
    for (const findings::Finding& each : reports::comparison_findings({&comparison, 0, {}})) {
        // The summary has the first, and the recording's own findings are shown anyway.
        if (each.kind != "different-durations" && !each.message.starts_with("In the new ")) {
            findings.push_back(reports::finding_json(each));
            findings.back()["about"] = "measurement";
        }
    }
    return {
        {"old", total.net.sides[0].total},
        {"new", total.net.sides[1].total},
        {"change", change_json(total)},
        {"findings", std::move(findings)},
        {"requests",
         subject.requests != nullptr ? endpoint_changes(*subject.requests, request) : Json()},
        {"functions", function_table(subject, request, {"changes", "-self_change.0", 10}, true)}};
}

} // namespace

Json baseline_warnings(const Subject& subject) {
    const Analysis& before = *subject.old_selected;
    const Analysis& after = *subject.selected;
    std::vector<findings::Finding> found;
    const Nanos old_start = before.profile.settings.unix_start;
    const Nanos start = after.profile.settings.unix_start;
    if (start != 0 && old_start > start) {
        found.push_back(
            {"newer-baseline",
             fmt::format("The baseline was recorded {} after this recording. If the two "
                         "are swapped, what has grown shows as shrunk.",
                         format_time(old_start - start))});
    }
    const auto old_programs = programs_of(before);
    const auto programs = programs_of(after);
    if (!old_programs.empty() && !programs.empty() &&
        std::ranges::find_first_of(programs, old_programs) == programs.end()) {
        found.push_back(
            {"other-program", fmt::format("The baseline is of another program: {}, and not {}.",
                                          some_of(old_programs), some_of(programs))});
    }
    if (subject.is_as_diff && subject.requests == nullptr && differ_in_duration(before, after)) {
        found.push_back(
            {"different-durations",
             fmt::format("The baseline covers {}, and this selection {}.",
                         format_time(before.process_time()), format_time(after.process_time()))});
    }
    return array_of(found, reports::finding_json);
}

void add_comparison_routes(Recordings& recordings, Routes& routes) {
    routes["recording/comparison"] = [&](const Request& request) {
        const Subject subject(recordings, request);
        if (!subject.baseline) {
            fail("there is no baseline to compare with. Choose one first.");
        }
        return comparison_json(subject, request);
    };
}

} // namespace clrscope::serve
