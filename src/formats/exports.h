#pragma once

// One metric of a profile, for other tools. Each export has the total of the report.

#include "formats/output.h"
#include "profile/analysis.h"

namespace clrscope::formats {

// A frame of a flame graph has at least this part of its width.
constexpr uint64_t kNarrowestFrame = 1500;

struct ExportText {
    std::string title;
    std::string version; // of clrscope
    std::vector<std::string> notes;
};

// "root;…;leaf WEIGHT", one stack a line.
void write_folded(const profile::Analysis& analysis, const ExportText& text, Output& out);
// One HTML page that needs no other file. The notes are shown above the graph.
void write_flame_graph(const profile::Analysis& analysis, const ExportText& text, Output& out);
void write_pprof(const profile::Analysis& analysis, const ExportText& text, Output& out);
void write_speedscope(const profile::Analysis& analysis, const ExportText& text, Output& out);
void write_firefox(const profile::Analysis& analysis, const ExportText& text, Output& out);
void write_perfetto(const profile::Analysis& analysis, const ExportText& text, Output& out);
void write_otlp(const profile::Analysis& analysis, const ExportText& text, Output& out);

} // namespace clrscope::formats
