#pragma once

#include "formats/read_options.h"
#include "profile/analysis.h"
#include "symbols/symbol_sources.h"

namespace clrscope::jobs {

struct AnalysisRequest {
    std::string path;
    profile::Filter filter;
    symbols::SymbolSources symbols;
    bool addresses = false;
    bool salvage = false;
    formats::EventUse events = formats::EventUse::None;
};

// Opens a file, and names what can be named.
profile::Profile read_profile(const AnalysisRequest& request);
void add_names(profile::Profile& profile, const AnalysisRequest& request);
// Fails if the filter starts after this end.
void check_start(const profile::Filter& filter, Nanos end);
// A file, summed up.
profile::Analysis analyse(const AnalysisRequest& request);

} // namespace clrscope::jobs
