#include "base/short_text.h"
#include "findings/finding.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

void find_unlisted_code(const profile::Analysis& analysis, uint64_t weight,
                        std::vector<Finding>& out) {
    const profile::Import& import = analysis.profile.import;
    if (weight > analysis.total() / 20 && !import.only_stacks &&
        std::ranges::count(import.remarks, "no-rundown", &profile::Remark::kind) == 0) {
        out.push_back({"unlisted-code",
                       fmt::format("{} of the total is in code that the trace does not list, shown "
                                   "as ?!?. The runtime leaves out precompiled calls into native "
                                   "code, so look at the caller, or use `clrscope record`.",
                                   format_share(weight, analysis.total()))});
    }
}

} // namespace

// The collector and the JIT are told apart without names, so only other native time counts.
void find_missing_symbols(const profile::Analysis& analysis, std::vector<Finding>& out) {
    using namespace profile;
    std::map<ModuleId, uint64_t> by_module;
    for (const Node& node : analysis.tree.nodes) {
        if (node.self != 0 && node.category == Category::Native &&
            analysis.profile.functions[node.function].kind == FunctionKind::Nameless) {
            by_module[analysis.profile.functions[node.function].module] += node.self;
        }
    }
    for (const auto& [module, time] : by_module) {
        if (analysis.profile.import) {
            if (analysis.profile.modules[module].path.empty()) {
                find_unlisted_code(analysis, time, out);
            }
        } else if (analysis.selection.metric == kCpuMetric && time > analysis.total() / 10 &&
                   time > 100 * kMillisecond) {
            out.push_back(
                {"missing-symbols",
                 fmt::format(
                     "{} of the time is in {}, which has no symbols. Name it with --symbols DIR "
                     "or --symbol-server URL.",
                     format_share(time, analysis.total()),
                     base_name(analysis.profile.modules[module].path))});
        }
    }
}

} // namespace clrscope::findings
