#include "jobs/analyse.h"

#include "formats/recording_reader.h"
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
    profile::Profile profile =
        formats::read_recording(request.path, {filter.from, filter.to, request.salvage});
    if (!profile.complete) {
        note("{} is incomplete: it was cut off, or is still being written. Reading what it holds.",
             request.path);
    }
    add_names(profile, request);
    return profile;
}

void add_names(profile::Profile& profile, const AnalysisRequest& request) {
    if (!request.symbols.empty()) {
        symbols::SymbolStore store(request.symbols);
        profile::add_symbols(profile, store);
    }
    if (request.addresses) {
        profile::show_addresses(profile);
    }
}

profile::Analysis analyse(const AnalysisRequest& request) {
    const profile::Filter& filter = request.filter;
    profile::Analysis analysis(read_profile(request), filter);
    if (filter.from > analysis.totals.end && analysis.total() == 0) {
        fail("--from {} is past the end of the recording, which lasts {}.",
             format_time(filter.from), format_time(analysis.totals.end));
    }
    return analysis;
}

} // namespace clrscope::jobs
