#include "formats/exports.h"

#include "base/short_text.h"
#include "profile/depth_first.h"
#include "support/embed.h"

#include <nlohmann/json.hpp>

EMBED(flame_graph_page, "flame_graph.html");

namespace clrscope::formats {
namespace {

using namespace profile;
using nlohmann::json;

// Keeps the page under some tens of megabytes.
constexpr size_t kMostFrames = 1'000'000;

// Frames at or below this weight are left out.
uint64_t cut_off(const CallTree& tree) {
    if (tree.nodes.size() <= kMostFrames) {
        return 0;
    }
    std::vector<uint64_t> totals;
    std::ranges::transform(tree.nodes, std::back_inserter(totals), &Node::total);
    std::ranges::nth_element(totals, totals.begin() + kMostFrames, std::greater{});
    return totals[kMostFrames];
}

json describe(const Analysis& analysis, FunctionId id) {
    const Function& function = analysis.profile.functions[id];
    json inlined = json::array();
    for (const InlinedHere& item : analysis.functions[id].inlined_here) {
        inlined.push_back((item.certain ? "" : "probably ") +
                          printable(analysis.name_of(item.function)));
    }
    return {{"key", fmt::format("{:x}", index_of(id))},
            {"name", printable(function.name)},
            {"module", printable(base_name(analysis.profile.modules[function.module].path))},
            {"kind", function.kind == FunctionKind::Marker ? "marker" : ""},
            {"inlined_here", inlined}};
}

// Inside a script element, "<" could end the element or open a comment.
void write_json(const json& value, Output& out) {
    for (const char letter : value.dump(-1, ' ', true)) {
        out.write(letter == '<' ? "\\u003c" : std::string_view(&letter, 1));
    }
}

} // namespace

void write_flame_graph(const Analysis& analysis, const ExportText& text, Output& out) {
    const auto& nodes = analysis.tree.nodes;
    const uint64_t smallest = cut_off(analysis.tree);
    json page = {
        {"title", printable(text.title)}, {"narrowest", kNarrowestFrame},
        {"total", analysis.total()},      {"unit", kUnitNames[index_of(analysis.metric().unit)]},
        {"notes", json::array()},         {"functions", json::array()},
        {"frames", json::array()}};
    for (const std::string& note : text.notes) {
        page["notes"].push_back(printable(note));
    }
    if (smallest != 0) {
        page["notes"].push_back(fmt::format("Frames of {} or less are not drawn or searched.",
                                            format_amount(analysis.metric().unit, smallest)));
    }
    json& functions = page["functions"];
    json& frames = page["frames"];
    Table<FunctionId, size_t> numbers(analysis.profile.functions.size(), SIZE_MAX);
    size_t depth = 0;
    walk_depth_first(
        nodes,
        [&](NodeId id) {
            const Node& node = nodes[id];
            ++depth;
            if (node.total <= smallest) {
                return;
            }
            if (numbers[node.function] == SIZE_MAX) {
                numbers[node.function] = functions.size();
                functions.push_back(describe(analysis, node.function));
            }
            const size_t style = index_of(node.category) * 2 + (node.inlined ? 1 : 0);
            for (const uint64_t field :
                 {depth, numbers[node.function], style, node.total, node.self}) {
                frames.push_back(field);
            }
        },
        [&](NodeId) { --depth; });

    constexpr std::string_view kDataMark = "@DATA@";
    const std::string_view html = flame_graph_page;
    const size_t mark = html.find(kDataMark);
    out.write(html.substr(0, mark));
    write_json(page, out);
    out.write(html.substr(mark + kDataMark.size()));
}

} // namespace clrscope::formats
