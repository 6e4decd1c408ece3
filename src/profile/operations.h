#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// Makes the samples of the metric `io`.
void add_operation_samples(Profile& profile);

// The selected operations with one text from one line.
struct OperationSite {
    Site site; // its leaf has the text
    IoKind kind = IoKind::Sql;
    IoRole role = IoRole::Call;
    StackId stack = StackId::Empty; // the logical one of the longest
    uint64_t count = 0;
    uint64_t failures = 0;
    uint64_t unfinished = 0;
    uint64_t blocking = 0; // that held their thread
    uint64_t connections = 0;
    Nanos total = 0;
    Nanos median = 0;
    Nanos p90 = 0;
    Nanos longest = 0;
    Nanos queue = 0;
    Nanos dns = 0;
    Nanos connect = 0;
    Nanos tls = 0;
    Nanos reading = 0;
    Nanos blocking_time = 0;
    Nanos on_pool_threads = 0; // the part of that
    // Of the timed requests that made any.
    uint64_t requests = 0;
    uint64_t in_requests = 0;
    uint64_t median_per_request = 0;
    std::vector<const Operation*> rows = {};

    // An async operation also ends within its call now and then, if it is quick.
    bool is_synchronous() const {
        return blocking >= count - count / 20 && blocking_time > total / 2;
    }
    double per_request() const {
        return requests == 0 ? 0 : static_cast<double>(in_requests) / static_cast<double>(requests);
    }
};

// Whatever the selected metric is. The heaviest first.
std::vector<OperationSite> operation_sites(const Analysis& analysis);

// The stack that goes through awaits, whichever are shown.
inline StackId logical_stack(const Profile& profile, StackId stack) {
    const StackId logical = profile.context_of(stack).logical;
    return logical != StackId::Empty ? logical : stack;
}

// For a line of a report. A long statement loses its list of columns first.
std::string short_operation_text(std::string_view text, size_t most);

} // namespace clrscope::profile
