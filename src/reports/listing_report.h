#pragma once

// Source, IL and machine code side by side.

#include "formats/output.h"
#include "profile/listings.h"
#include "reports/json_parts.h"
#include "symbols/source_finder.h"

namespace clrscope::reports {

// Unless `is_full`, it leaves out the lighter versions, and what has no samples in a long one.
void write_listings(const profile::Analysis& analysis, profile::FunctionId function,
                    std::span<const profile::Listing> listings, bool is_full,
                    symbols::SourceFinder& sources, formats::Output& out);

Json listings_json(const profile::Analysis& analysis, std::span<const profile::Listing> listings,
                   symbols::SourceFinder& sources);

} // namespace clrscope::reports
