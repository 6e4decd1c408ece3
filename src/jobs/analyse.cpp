#include "jobs/analyse.h"

#include "formats/profile_file.h"
#include "profile/late_symbols.h"
#include "store/clickhouse.h"
#include "store/window.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/symbol_store.h"

namespace clrscope::jobs {

namespace {

profile::Profile read_source(const AnalysisRequest& request) {
    const profile::Filter& filter = request.filter;
    const store::Query& query = request.query;
    if (query.since.value_or(0) >= query.until.value_or(UINT64_MAX)) {
        throw UsageError("--since must be before --until.");
    }
    if (is_web_address(request.path)) {
        if (filter.limits_time() || filter.limits_requests() || filter.limits_scopes() ||
            filter.is_physical) {
            throw UsageError("the server has sums by stack, without times or requests. Use "
                             "--since, --until and --label.");
        }
        return store::clickhouse::read(request.path, query,
                                       {filter.metric, request.is_one_metric_enough});
    }
    if (std::error_code error; std::filesystem::is_directory(request.path, error)) {
        return store::read_window(request.path, query, request.salvage);
    }
    return formats::read_profile_file(
        request.path, {filter.from, filter.to, request.salvage, filter.metric, request.events});
}

} // namespace

bool is_store(const std::string& path) {
    return is_web_address(path) || store::Layout{path}.is_window();
}

void apply_labels_to_file(AnalysisRequest& request) {
    if (std::error_code error;
        !is_store(request.path) && !std::filesystem::is_directory(request.path, error)) {
        request.filter.labels = std::exchange(request.query.labels, {});
    }
}

void check_query(const store::Query& query, const std::string& path) {
    if (std::error_code error;
        query.limits_anything() && !is_store(path) && !std::filesystem::is_directory(path, error)) {
        throw UsageError(
            fmt::format("--label, --since and --until choose from the folder of a `watch` or from "
                        "ClickHouse, and {} is neither. For a file use --process, --from and --to.",
                        path));
    }
}

profile::Profile read_profile(const AnalysisRequest& request) {
    const profile::Filter& filter = request.filter;
    if (filter.from >= filter.to) {
        throw UsageError("--from must be before --to.");
    }
    profile::Profile profile = read_source(request);
    if (!profile.complete) {
        note("{} is incomplete: it was cut off, or is still being written. Reading what it holds.",
             request.path);
    }
    add_names(profile, request);
    if (request.hides_messages) {
        const profile::TextId none = profile.texts.add("");
        std::ranges::for_each(profile.throws, [&](profile::Throw& each) { each.message = none; });
    }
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

profile::Analysis analyse(AnalysisRequest request) {
    apply_labels_to_file(request);
    check_query(request.query, request.path);
    request.is_one_metric_enough = true;
    profile::Analysis analysis(read_profile(request), request.filter);
    if (analysis.total() == 0) {
        check_start(request.filter, analysis.totals.end);
    }
    return analysis;
}

} // namespace clrscope::jobs
