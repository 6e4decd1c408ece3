#include "findings/finding.h"

namespace clrscope::findings {

std::vector<Finding> find_all(const profile::Analysis& analysis) {
    std::vector<Finding> findings;
    for (const auto rule :
         {find_leaks, find_resident_memory, find_induced_collections, find_large_object_churn,
          find_mid_life_promotion, find_pinning, find_boxing, find_long_pauses, find_throttling,
          find_runtime_overhead, find_measurement_gaps, find_memory_gaps, find_missing_symbols}) {
        rule(analysis, findings);
    }
    return findings;
}

} // namespace clrscope::findings
