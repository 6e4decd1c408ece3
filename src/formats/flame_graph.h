#pragma once

#include "formats/output.h"
#include "profile/analysis.h"

namespace clrscope::formats {

// One HTML page that needs no other file. `notes` are shown above the graph.
void write_flame_graph(const profile::Analysis& analysis, const std::string& title,
                       const std::vector<std::string>& notes, Output& out);

} // namespace clrscope::formats
