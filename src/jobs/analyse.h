#pragma once

#include "formats/read_options.h"
#include "profile/analysis.h"
#include "store/query.h"
#include "symbols/symbol_sources.h"

namespace clrscope::jobs {

struct AnalysisRequest {
    std::string path;
    profile::Filter filter;
    symbols::SymbolSources symbols;
    bool addresses = false;
    bool salvage = false;
    formats::EventUse events = formats::EventUse::None;
    store::Query query = {};
    bool is_one_metric_enough = false;
    bool hides_messages = false; // of exceptions
};

// The folder of a `watch`, or the address of a ClickHouse server.
bool is_store(const std::string& path);
// In a store, --label chooses processes. In a file it chooses what the program has labelled.
void apply_labels_to_file(AnalysisRequest& request);
// Throws UsageError if there is nothing there to query.
void check_query(const store::Query& query, const std::string& path);

// Opens a file or queries a store, and names what can be named.
profile::Profile read_profile(const AnalysisRequest& request);
void add_names(profile::Profile& profile, const AnalysisRequest& request);
// Fails if the filter starts after this end.
void check_start(const profile::Filter& filter, Nanos end);
// A file, summed up.
profile::Analysis analyse(AnalysisRequest request);

} // namespace clrscope::jobs
