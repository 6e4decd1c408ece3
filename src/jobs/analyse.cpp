#include "jobs/analyse.h"

#include "formats/profile_file.h"
#include "profile/renaming.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/symbol_store.h"

namespace clrscope::jobs {

profile::Profile read_profile(const AnalysisRequest& request) {
    const profile::Filter& filter = request.filter;
    if (filter.from >= filter.to) {
        throw UsageError("--from must be before --to.");
    }
    profile::Profile profile = formats::read_profile_file(
        request.path, {filter.from, filter.to, request.salvage, filter.metric, request.events});
    if (!profile.complete) {
        note("{} is incomplete: it was cut off, or is still being written. Reading what it holds.",
             request.path);
    }
    add_names(profile, request);
    return profile;
}

void add_names(profile::Profile& profile, const AnalysisRequest& request) {
    // A recording has the lines that were to be had when it was made.
    if (!request.symbols.empty() || (profile.import && !profile.import.only_stacks)) {
        symbols::SymbolStore store(request.symbols);
        profile::add_symbols(profile, store);
    }
    if (request.addresses) {
        profile::show_addresses(profile);
    }
}

void check_start(const profile::Filter& filter, Nanos end) {
    if (filter.from > end) {
        fail("--from {} is past the end of the recording, which lasts {}.",
             format_time(filter.from), format_time(end));
    }
}

profile::Analysis analyse(const AnalysisRequest& request) {
    profile::Analysis analysis(read_profile(request), request.filter);
    if (analysis.total() == 0) {
        check_start(request.filter, analysis.totals.end);
    }
    return analysis;
}

} // namespace clrscope::jobs
