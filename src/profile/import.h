#pragma once

#include "base/clock.h"
#include "profile/metric.h"

#include <map>
#include <optional>
#include <vector>

namespace clrscope::profile {

// What a reader of the figures must know about the file. It is shown as a finding.
struct Remark {
    std::string kind;
    std::string message;
    std::string metric = {}; // the only one that it is about

    bool operator==(const Remark&) const = default;
};

struct ImportedMetric {
    Unit unit = Unit::Count;
    std::string method; // how it was measured, as a sentence without its full stop
    // Where a source of stacks alone tells them: the samples that were lost, and for how long the
    // processes were recorded in all.
    std::optional<uint64_t> lost = {};
    Nanos process_time = 0;

    bool operator==(const ImportedMetric&) const = default;
};

// What is different about a profile from another tool.
struct Import {
    std::string format; // empty for a recording
    // Then every metric is in `samples`, all at time zero, and a count of zero is unknown.
    bool only_stacks = false;
    bool has_object_sizes = true;
    uint64_t lost_events = 0; // of any kind and process
    std::map<std::string, ImportedMetric, std::less<>> metrics;
    std::vector<Remark> remarks;
    std::string scope; // of the answer to a query, as a sentence

    explicit operator bool() const { return !format.empty(); }
    bool operator==(const Import&) const = default;
};

} // namespace clrscope::profile
