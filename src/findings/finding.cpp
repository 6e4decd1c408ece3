#include "findings/finding.h"

#include "findings/service/service.h"
#include "profile/collections.h"

namespace clrscope::findings {

namespace {

void add_remarks(const profile::Analysis& analysis, std::vector<Finding>& out) {
    for (const profile::Remark& remark : analysis.profile.import.remarks) {
        if (remark.metric.empty() || remark.metric == analysis.selection.metric) {
            out.push_back({remark.kind, remark.message, 0, true});
        }
    }
}

} // namespace

std::vector<Finding> find_all(const profile::Analysis& analysis) {
    std::vector<Finding> findings;
    if (analysis.has_only_stacks()) {
        add_remarks(analysis, findings);
        return findings;
    }
    for (const auto rule :
         {find_stalls, find_deadlocks_and_contention, find_starvation, find_leaks,
          find_resident_memory, find_exception_storms, find_induced_collections,
          find_large_object_churn, find_mid_life_promotion, find_pinning, find_boxing,
          find_long_pauses, find_throttling, find_runtime_overhead}) {
        rule(analysis, findings);
    }
    find_in_service(analysis, findings);
    std::ranges::stable_sort(findings, std::greater{}, &Finding::cost);
    const size_t of_program = findings.size();
    for (const auto rule :
         {find_measurement_gaps, add_remarks, find_waiting_gaps, find_memory_gaps,
          find_context_gaps, find_scope_gaps, find_io_gaps, find_missing_symbols}) {
        rule(analysis, findings);
    }
    for (Finding& finding : std::span(findings).subspan(of_program)) {
        finding.is_about_measurement = true;
    }
    return findings;
}

Finding at_site(const profile::Profile& profile, const profile::Site& site, Finding finding) {
    finding.function = profile.functions[site.function].name;
    finding.file = profile.files[site.file].path;
    finding.line = site.line;
    return finding;
}

Nanos cost_of_collections(const profile::Analysis& analysis) {
    Nanos sum = 0;
    for (const profile::Collection* each : profile::selected_collections(analysis)) {
        sum += profile::is_induced(each->reason) ? 0 : each->pause();
    }
    return sum;
}

} // namespace clrscope::findings
