#pragma once

// The sections of the text report that belong to one metric.

#include "profile/analysis.h"
#include "reports/text_table.h"

namespace clrscope::reports {

// False if there is none.
bool write_own_code(const profile::Analysis& analysis, size_t rows, formats::Output& out);
// Unless `always`, only if much time is in code that is not optimised yet.
void write_tiers(const profile::Analysis& analysis, bool always, formats::Output& out);
// Likewise.
void write_purposes(const profile::Analysis& analysis, bool always, formats::Output& out);
// Nothing unless that is much of the time.
void write_start_up(const profile::Analysis& analysis, formats::Output& out);

// The lines that are to blame, with the type or the allocator.
void write_sites(const profile::Analysis& analysis, size_t rows, formats::Output& out);
void write_types(const profile::Analysis& analysis, size_t rows, formats::Output& out);
void write_sizes(const profile::Analysis& analysis, formats::Output& out);
void write_timeline(const profile::Analysis& analysis, size_t rows, formats::Output& out);
void write_lifetimes(const profile::Analysis& analysis, size_t rows, formats::Output& out);
void write_resident(const profile::Analysis& analysis, formats::Output& out);

void write_pauses(const profile::Analysis& analysis, formats::Output& out);
void write_collections(const profile::Analysis& analysis, size_t rows, formats::Output& out);
void write_gc_settings(const profile::Analysis& analysis, formats::Output& out);
// With its sizes and every region.
void write_collection(const profile::Analysis& analysis, const profile::Collection& collection,
                      formats::Output& out);

void write_compilations(const profile::Analysis& analysis, size_t rows, formats::Output& out);

void write_wait_sites(const profile::Analysis& analysis, size_t rows, formats::Output& out);
// Nothing if the pool had no thread.
void write_thread_pool(const profile::Analysis& analysis, size_t rows, formats::Output& out);
void write_throw_sites(const profile::Analysis& analysis, size_t rows, formats::Output& out);
void write_responsiveness(const profile::Analysis& analysis, size_t rows, formats::Output& out);
void write_stalls(const profile::Analysis& analysis, size_t rows, formats::Output& out);

// Of tests, regions and labels, as far as there are any.
std::vector<Cells> scope_tables(const profile::Analysis& analysis, size_t rows);

// Nothing if requests were not recorded.
void write_endpoints(const profile::Analysis& analysis, size_t rows, bool compares,
                     formats::Output& out);
void write_request_times(const profile::Analysis& analysis, size_t rows, formats::Output& out);
void write_operations(const profile::Analysis& analysis, size_t rows, formats::Output& out);
// Of the slowest selected request. Fails if there is none.
void write_waterfall(const profile::Analysis& analysis, size_t rows, formats::Output& out);
void write_awaits(const profile::Analysis& analysis, size_t rows, formats::Output& out);

void write_calls(const profile::Analysis& analysis, size_t rows, formats::Output& out);
// Of one function, or else of the few that took longest.
void write_latencies(const profile::Analysis& analysis, std::optional<profile::FunctionId> only,
                     formats::Output& out);

} // namespace clrscope::reports
