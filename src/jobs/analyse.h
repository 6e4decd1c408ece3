#pragma once

#include "profile/analysis.h"
#include "symbols/symbol_sources.h"

namespace clrscope::jobs {

struct AnalysisRequest {
    std::string path;
    profile::Filter filter;
    symbols::SymbolSources symbols;
    bool addresses = false;
    bool salvage = false;
};

// Opens a file, names what can be named, and sums it up.
profile::Analysis analyse(const AnalysisRequest& request);

} // namespace clrscope::jobs
