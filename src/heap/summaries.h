#pragma once

// The one line of text that stands for a value.

#include "clr/bcl/entries.h"
#include "heap/place.h"

namespace clrscope::heap {

using Entries = clr::bcl::Entries<Place>;

struct Summary {
    std::string text;
    bool is_full = true; // nothing is left out that the fields or the items would tell
};

// Empty for an object of which only the fields tell. The deeper the `level`, the shorter it is.
Summary summary_of(const Place& place, unsigned level = 0);
// Never empty.
Summary brief_summary_of(const Place& place, unsigned level);

} // namespace clrscope::heap
