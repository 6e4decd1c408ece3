#pragma once

// GitHub's Markdown. Whatever is passed in is plain text, and stays that.

#include "findings/finding.h"
#include "formats/output.h"
#include "reports/text_table.h"

namespace clrscope::reports {

std::string markdown_text(std::string_view text);

void write_markdown_findings(const std::vector<findings::Finding>& found, formats::Output& out);
// Nothing if it has no rows. Its last column comes first.
void write_markdown_table(const Cells& cells, formats::Output& out);

void write_markdown_report(const profile::Analysis& analysis, size_t rows, formats::Output& out);

} // namespace clrscope::reports
