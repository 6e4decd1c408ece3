#pragma once

#include "formats/output.h"
#include "profile/analysis.h"
#include "profile/function_detail.h"
#include "symbols/source_finder.h"

namespace clrscope::reports {

struct ReportView {
    size_t rows = 0;      // of each table
    bool is_full = false; // with every table of stacks, and not only what fits a screen
    std::string command;  // with the file and the filters, to start the next one
};

void write_report(const profile::Analysis& analysis, const ReportView& view, formats::Output& out);
// The few lines that end a recording.
void write_summary(const profile::Analysis& analysis, formats::Output& out);
void write_function_report(const profile::Analysis& analysis, const profile::FunctionDetail& detail,
                           const ReportView& view, symbols::SourceFinder& sources,
                           formats::Output& out);

} // namespace clrscope::reports
