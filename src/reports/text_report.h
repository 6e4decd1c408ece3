#pragma once

#include "formats/output.h"
#include "profile/analysis.h"
#include "profile/function_detail.h"

namespace clrscope::reports {

// Each table has at most `rows` rows.
void write_report(const profile::Analysis& analysis, size_t rows, formats::Output& out);
// The few lines that end a recording.
void write_summary(const profile::Analysis& analysis, formats::Output& out);
void write_function_report(const profile::Analysis& analysis, const profile::FunctionDetail& detail,
                           size_t rows, const std::vector<std::string>& source_folders,
                           formats::Output& out);

} // namespace clrscope::reports
