#pragma once

// The contents of a recording's chunks. They check every id against what is there already, and
// return false for a chunk that does not make sense.

#include "formats/recording_layout.h"

namespace clrscope::formats::recording {

bool read_tables(Bytes chunk, profile::Profile& profile);

struct SampleChunk {
    std::string metric;
    std::vector<profile::Sample> samples;
};
// With the sizes that the tables had where it stands in the file.
std::optional<SampleChunk> read_samples(Bytes chunk, size_t stacks, size_t threads);

// Of the frequent rows it keeps only those of a range of time, so that a part of a long recording
// fits in memory.
class TimelineReader {
public:
    explicit TimelineReader(Nanos from = 0, Nanos to = UINT64_MAX) : from_(from), to_(to) {}

    bool read(Bytes chunk, profile::Profile& profile);

private:
    bool is_wanted(Nanos time) const { return from_ <= time && time <= to_; }
    bool read_record(TimelineKind kind, Nanos time, ByteReader& in, profile::Profile& profile);
    bool read_allocation(Nanos time, ByteReader& in, profile::Profile& profile);
    bool read_fate(Nanos time, ByteReader& in, profile::Profile& profile) const;

    Nanos from_;
    Nanos to_;
    uint32_t allocations_ = 0;
    std::vector<uint32_t> kept_; // their numbers in the file
};

} // namespace clrscope::formats::recording
