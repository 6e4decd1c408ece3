#pragma once

#include "formats/output.h"
#include "jobs/analyse.h"
#include "symbols/source_finder.h"

namespace clrscope::serve {

// Writes the viewer's page, with its answers for the request's selection, as one HTML file. Without
// `sources` it holds no source text.
void export_page(jobs::AnalysisRequest request, const std::optional<symbols::SourceChoice>& sources,
                 formats::Output& out);

} // namespace clrscope::serve
