#pragma once

// What the text and the JSON of a comparison both say.

#include "findings/finding.h"
#include "reports/diff_report.h"
#include "reports/json_parts.h"

namespace clrscope::reports {

// "+1.20 s"
std::string change_text(const profile::Comparison& comparison, double change);
std::string move_text(const profile::Comparison& comparison, const profile::Move& move);
// What makes the two sides hard to compare.
std::vector<findings::Finding> comparison_findings(const DiffView& view);

// These two write text or Markdown.
void write_diff_paragraph(const DiffView& view, const std::string& text, formats::Output& out);
void write_diff_table(const DiffView& view, const Cells& cells, formats::Output& out);

void write_request_diff(const DiffView& view, const profile::RequestComparison& requests,
                        formats::Output& out);
void add_request_diff(const profile::RequestComparison& requests, Json& json);
// Empty if nothing of an endpoint has grown by more than this share.
std::string request_gate_failure(const profile::Comparison& comparison,
                                 const profile::RequestComparison& requests, double share);

} // namespace clrscope::reports
