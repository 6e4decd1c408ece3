#pragma once

#include "base/clock.h"
#include "profile/labels.h"

#include <optional>

namespace clrscope::store {

// Which segments to take from a window or a server. Times are Unix times.
struct Query {
    // Patterns with * and ?. A label that is missing is empty.
    profile::Labels labels = {};
    std::optional<Nanos> since = {};
    std::optional<Nanos> until = {};

    bool limits_anything() const { return !labels.empty() || since || until; }
    bool takes(const profile::Labels& own) const;
    // A segment counts by its middle, so that ranges which meet share none and miss none.
    bool takes(Nanos middle) const {
        return since.value_or(0) <= middle && middle < until.value_or(UINT64_MAX);
    }
    // With what `other` says in place of what this does.
    Query overruled_by(const Query& other) const;
    // For a message.
    std::string text() const;
};

// Adds NAME=VALUE. Throws UsageError.
void add_label(profile::Labels& labels, const std::string& text, std::string_view flag);
// With '_' for what a name may not have. Empty if it cannot be one.
std::string label_name_for(std::string_view text);

// In local time, to the second.
std::string format_moment(Nanos unix_time);

} // namespace clrscope::store
