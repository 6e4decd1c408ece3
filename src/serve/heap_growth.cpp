// What has grown since an earlier heap, as `heap diff` tells it.

#include "reports/heap_parts.h"
#include "serve/heap_routes.h"

namespace clrscope::serve {
namespace {

reports::Findings warnings_about(const heap::Origin& before, const heap::Origin& after) {
    reports::Findings found;
    if (after.time != 0 && before.time > after.time) {
        found.push_back({"newer-baseline",
                         fmt::format("The baseline was taken {} after this heap. If the two are "
                                     "swapped, what has grown shows as shrunk.",
                                     format_time((before.time - after.time) * kSecond)),
                         0, true});
    }
    if (!before.program.empty() && !after.program.empty() && before.program != after.program) {
        found.push_back({"other-program",
                         fmt::format("The baseline is of another program: {}, and not {}.",
                                     before.program, after.program),
                         0, true});
    }
    return found;
}

} // namespace

Json growth_json(const Heaps& heaps, ShownHeap& shown, const Request& request) {
    const auto baselines = heaps.baselines.get();
    if (!baselines) {
        fail("there is no earlier heap. Name one with --baseline.");
    }
    const size_t last = baselines->size() - 1;
    const std::string number = std::to_string(request.number("baseline", last, last));
    const heap::Baseline& before = *(*baselines)[request.number("baseline", last, last)];
    heap::Analysis& analysis = shown.analysis();
    const auto growth = shown.growths.get(number, [&] { return heap::compare(before, analysis); });
    const auto whole = shown.answers.get("growth" + number, [&] {
        reports::Findings found = warnings_about(before.origin, analysis.heap().origin);
        std::ranges::move(reports::growth_findings(before, analysis, *growth),
                          std::back_inserter(found));
        return Json{{"findings", reports::array_of(found, reports::finding_json)},
                    {"changes", reports::array_of(growth->types, reports::type_change_json)}};
    });
    const auto paths = reports::grown_paths(*growth);
    const auto text_of = [&](size_t row) { return analysis.holders().path_text(paths[row].node); };
    const auto type_of = [&](size_t row) {
        return analysis.heap().types[analysis.holders().nodes()[paths[row].node].type].name;
    };
    TableSource source{paths.size(), [&](size_t row) {
                           Json json = reports::path_change_json(analysis, paths[row]);
                           json.update({{"text", text_of(row)}, {"type", type_of(row)}});
                           return json;
                       }};
    source.numbers = {
        {"new_bytes", [&](size_t row) { return static_cast<double>(paths[row].own_new_bytes); }},
        {"bytes", [&](size_t row) { return static_cast<double>(paths[row].own.bytes()); }},
        {"count", [&](size_t row) { return static_cast<double>(paths[row].own.count()); }}};
    source.texts = {{"text", text_of}, {"type", type_of}};
    return {{"objects", growth->total.count()},
            {"bytes", growth->total.bytes()},
            {"old_bytes", growth->total.before.bytes},
            {"findings", (*whole)["findings"]},
            {"changes", table_json(request, {"changes", "-bytes", 10}, (*whole)["changes"])},
            {"paths", table_json(request, {"paths", "-new_bytes", 5}, source)}};
}

} // namespace clrscope::serve
