#pragma once

#include "formats/output.h"
#include "profile/analysis.h"

namespace clrscope::reports {

struct EventQuery {
    // Shell patterns or parts, in any case. Empty for all.
    std::string name;
    std::string text;
    bool count = false;
    bool json = false;
};

// The selected events and collections in the order of time, or how many there are of each name.
void write_events(const profile::Profile& profile, const profile::Selection& selection,
                  const EventQuery& query, formats::Output& out);

} // namespace clrscope::reports
