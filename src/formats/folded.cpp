#include "formats/exports.h"

#include "profile/depth_first.h"

namespace clrscope::formats {

void write_folded(const profile::Analysis& analysis, const ExportText&, Output& out) {
    using namespace profile;
    Table<FunctionId, std::string> names;
    for (const Function& function : analysis.profile.functions) {
        std::string name = printable(function.name);
        std::ranges::replace(name, ';', ':');
        names.add(std::move(name));
    }
    const auto& nodes = analysis.tree.nodes;
    std::string line;
    std::vector<size_t> lengths;
    walk_depth_first(
        nodes,
        [&](NodeId id) {
            lengths.push_back(line.size());
            line += lengths.size() > 1 ? ";" : "";
            line += names[nodes[id].function];
            line += nodes[id].inlined ? "_[i]" : "";
            if (nodes[id].self != 0) {
                out.write(line);
                out.print(" {}\n", nodes[id].self);
            }
        },
        [&](NodeId) {
            line.resize(lengths.back());
            lengths.pop_back();
        });
}

} // namespace clrscope::formats
