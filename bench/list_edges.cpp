// Lists who calls whom in the stacks of a recording, for the check against the IL.

#include "formats/recording_reader.h"
#include "profile/analysis.h"

#include <fmt/format.h>

#include <cstdio>

namespace {

using namespace clrscope;
using namespace clrscope::profile;

using Method = std::pair<FunctionId, uint32_t>;

void list_edges(const std::string& path) {
    const Analysis analysis(formats::read_recording(path), {});
    const Profile& profile = analysis.profile;
    const auto totals = stack_totals(profile, analysis.selection);
    std::map<std::pair<Method, Method>, uint64_t> edges;
    profile.stacks.for_each([&](StackId id, const Stack& stack) {
        if (totals[id] == 0 || stack.parent == StackId::Empty) {
            return;
        }
        const Frame* caller =
            &profile.locations[profile.stacks[stack.parent].location].frames.back();
        for (const Frame& frame : profile.locations[stack.location].frames) {
            edges[{{caller->function, caller->token}, {frame.function, frame.token}}] += totals[id];
            caller = &frame;
        }
    });
    for (const auto& [edge, weight] : edges) {
        for (const auto& [id, token] : {edge.first, edge.second}) {
            const Function& function = profile.functions[id];
            fmt::print("{}\t{}\t{}\t", function.name, profile.modules[function.module].path, token);
        }
        fmt::print("{}\n", weight);
    }
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs("usage: list_edges RECORDING\n"
                   "Prints the name, module and token of each caller and its callee, and their "
                   "weight.\n",
                   stderr);
        return 2;
    }
    try {
        list_edges(argv[1]);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "list_edges: %s\n", error.what());
        return 1;
    }
    return 0;
}
