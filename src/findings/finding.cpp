#include "findings/finding.h"

namespace clrscope::findings {

std::vector<Finding> find_all(const profile::Analysis& analysis) {
    std::vector<Finding> findings;
    for (const auto rule :
         {find_throttling, find_runtime_overhead, find_measurement_gaps, find_missing_symbols}) {
        rule(analysis, findings);
    }
    return findings;
}

} // namespace clrscope::findings
