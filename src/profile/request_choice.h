#pragma once

#include "profile/selection.h"

namespace clrscope::profile {

// The requests that began and ended within the selection's processes and range, by endpoint and
// the slowest first.
std::map<std::string_view, std::vector<RequestId>> timed_requests(const Profile& profile,
                                                                  const Selection& selection);
constexpr size_t slowest_count(size_t all) {
    return (all + 99) / 100;
}

// Throws UsageError.
Filter::Speed parse_speed(const std::string& text);
// Fails if the filter names what is not there.
void choose_requests(const Profile& profile, const Filter& filter, Selection& selection);

// Otherwise only their physical stacks compare.
inline bool have_like_contexts(const Profile& one, const Profile& other, std::string_view metric) {
    return one.settings.has_awaiters == other.settings.has_awaiters &&
           one.settings.has_requests == other.settings.has_requests &&
           one.has_scopes() == other.has_scopes() &&
           has_contexts(one, metric) == has_contexts(other, metric);
}

} // namespace clrscope::profile
