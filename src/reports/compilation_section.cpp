#include "profile/compilations.h"
#include "reports/sections.h"
#include "reports/wording.h"

namespace clrscope::reports {

void write_compilations(const profile::Analysis& analysis, size_t rows, formats::Output& out) {
    using profile::Compilations;
    const Compilations compiled(analysis);
    const auto row = [&](const profile::Weight& weight, const std::string& label) {
        out.print("{} {:>7}  {}\n", weight_columns(analysis, weight.total),
                  format_count(weight.samples), label);
    };
    out.print("\n{:>16} {:>7}  Tiers\n", "time", "methods");
    for (const auto& [tier, weight] : compiled.tiers) {
        row(weight, printable(Compilations::tier_name(analysis, tier)));
    }
    out.print("\n{:>16} {:>7}  Methods that took longest\n", "time", "times");
    for (const auto& [method, weight] : first_of(compiled.methods, rows)) {
        row(weight, fmt::format("{}  ({})", function_label(analysis, method.function),
                                printable(Compilations::tier_name(analysis, method.tier))));
    }
}

} // namespace clrscope::reports
