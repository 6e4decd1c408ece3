#include "reports/hot_path.h"

#include "reports/wording.h"

namespace clrscope::reports {
namespace {

using namespace profile;

// Kept whatever they are: the path's end is where the time goes.
constexpr size_t kLastKept = 6;
constexpr size_t kMostUserFramesKept = 30;

struct Step {
    NodeId node;
    size_t repeats = 1;
};

std::vector<Step> fold_recursion(const CallTree& tree) {
    std::vector<Step> steps;
    for (const NodeId id : hot_path(tree)) {
        const Node& node = tree.nodes[id];
        if (!steps.empty() && tree.nodes[node.parent].function == node.function && !node.inlined) {
            ++steps.back().repeats;
        } else {
            steps.push_back({id});
        }
    }
    return steps;
}

} // namespace

void write_hot_path(const Analysis& analysis, formats::Output& out) {
    const std::vector<Step> steps = fold_recursion(analysis.tree);
    out.print("\n{:>16}  Hot path, from the root\n", "total");
    size_t skipped = 0;
    size_t user_frames = 0;
    for (size_t index = 0; index < steps.size(); ++index) {
        const Node& node = analysis.tree.nodes[steps[index].node];
        const bool kept = index + kLastKept >= steps.size() ||
                          (node.category == Category::User && ++user_frames <= kMostUserFramesKept);
        if (!kept) {
            skipped += steps[index].repeats;
            continue;
        }
        if (skipped != 0) {
            out.print("{:18}… {}\n", "", counted(std::exchange(skipped, 0), "frame"));
        }
        out.print("{}  {}{}{}\n", weight_columns(analysis, node.total),
                  function_label(analysis, node.function), node.inlined ? "  [inlined]" : "",
                  steps[index].repeats > 1
                      ? fmt::format("  ×{}", format_count(steps[index].repeats))
                      : "");
    }
}

} // namespace clrscope::reports
