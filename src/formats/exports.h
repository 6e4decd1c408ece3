#pragma once

// One metric of a profile, for other tools. Each export has the total of the report.

#include "formats/output.h"
#include "profile/analysis.h"

namespace clrscope::formats {

struct ExportText {
    std::string title;
    std::string version; // of clrscope
    std::vector<std::string> notes;
};

void write_pprof(const profile::Analysis& analysis, const ExportText& text, Output& out);
void write_speedscope(const profile::Analysis& analysis, const ExportText& text, Output& out);
void write_firefox(const profile::Analysis& analysis, const ExportText& text, Output& out);
void write_perfetto(const profile::Analysis& analysis, const ExportText& text, Output& out);
void write_otlp(const profile::Analysis& analysis, const ExportText& text, Output& out);

} // namespace clrscope::formats
