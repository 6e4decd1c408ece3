#pragma once

#include "profile/profile.h"
#include "store/query.h"

namespace clrscope::store {

// What a `watch` has kept in a folder, with what it has not cut off yet. Fails if nothing matches.
profile::Profile read_window(const std::string& folder, const Query& query, bool salvage);

} // namespace clrscope::store
