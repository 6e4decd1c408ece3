#pragma once

// What the text and the JSON of a comparison both say.

#include "findings/finding.h"
#include "reports/diff_report.h"

namespace clrscope::reports {

// "+1.20 s"
std::string change_text(const profile::Comparison& comparison, double change);
std::string move_text(const profile::Comparison& comparison, const profile::Move& move);
// What makes the two sides hard to compare.
std::vector<findings::Finding> comparison_findings(const DiffView& view);

} // namespace clrscope::reports
