#include "reports/diff_wording.h"
#include "reports/json_parts.h"
#include "reports/json_report.h"

#include <cmath>

namespace clrscope::reports {
namespace {

using namespace profile;

// Beside all that changed.
constexpr size_t kMostUnchangedStacks = 100;

Json change_json(const Change& change, Json json = Json::object()) {
    json["old"] = change.measured.sides[0].total;
    json["new"] = change.measured.sides[1].total;
    json["change"] = std::llround(change.net.change());
    json["moved"] = std::llround(change.measured.change() - change.net.change());
    json["error"] = static_cast<uint64_t>(std::ceil(change.error()));
    json["verdict"] = kVerdictNames[index_of(change.verdict)];
    return json;
}

Json side_json(const Analysis& side) {
    return {{"total", side.total()},
            {"samples", side.selection.weight.samples},
            {"lost", side.lost()},
            {"truncated", side.tree.truncated.samples},
            {"duration_seconds", to_seconds(side.period().second - side.period().first)}};
}

} // namespace

void write_diff_json(const DiffView& view, formats::Output& out) {
    const Comparison& comparison = *view.comparison;
    Json json{{"metric", comparison.after.selection.metric},
              {"unit", kUnitNames[index_of(comparison.after.metric().unit)]},
              {"old", side_json(comparison.before)},
              {"new", side_json(comparison.after)},
              {"noise_percent", comparison.noise * 100},
              {"total", change_json(comparison.total)},
              {"findings", array_of(comparison_findings(view), finding_json)}};
    if (comparison.requests) {
        add_request_diff(*comparison.requests, json);
    }
    if (view.gate) {
        const std::string failure = gate_failure(view);
        json["gate"] = {
            {"percent", *view.gate * 100}, {"failed", !failure.empty()}, {"message", failure}};
    }
    json["moves"] = array_of(comparison.moves, [&](const Move& move) {
        return Json{{"name", comparison.name_of(move.edge.second)},
                    {"caller", comparison.name_of(move.edge.first)},
                    {"direction", move.is_into_caller ? "into caller" : "out of caller"},
                    {"total", move.weight},
                    {"known_inlined", move.is_known_inlined},
                    {"message", move_text(comparison, move)}};
    });
    json["functions"] = array_of(comparison.functions, [&](const FunctionChange& each) {
        const PairedTree::Name& name = comparison.tree.names[each.name];
        Json row = change_json(each.self, {{"name", name.text}, {"module", name.module}});
        row["total"] = change_json(each.total);
        return row;
    });
    const auto changed =
        static_cast<size_t>(std::ranges::count_if(comparison.stacks, [](const StackChange& each) {
            return each.change.verdict != Verdict::Same;
        }));
    json["stacks"] = array_of(
        first_of(comparison.stacks, changed + kMostUnchangedStacks), [&](const StackChange& each) {
            return change_json(each.change, {{"frames", comparison.tree.stack_of(each.node)}});
        });
    write_json(json, out);
}

} // namespace clrscope::reports
