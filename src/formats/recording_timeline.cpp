#include "base/latency.h"
#include "formats/recording_fields.h"
#include "formats/recording_records.h"

namespace clrscope::formats::recording {
namespace {

using namespace profile;

template <class Row> Row decoded_at(Nanos time, ByteReader& in) {
    Row row = decoded<Row>(in);
    row.time = time;
    return row;
}

bool is_placed(const Profile& profile, ThreadId thread, StackId stack) {
    return profile.threads.has(thread) && stack != StackId::Empty && profile.stacks.has(stack);
}

bool is_valid(const Profile& profile, const Collection& row) {
    return is_placed(profile, row.thread, row.stack) && row.generation <= kOldestGeneration &&
           row.sizes.size() <= kFrozenGeneration &&
           std::ranges::all_of(row.changed_regions, [](const Region& region) {
               return region.generation <= kFrozenGeneration;
           });
}

bool is_valid(const Profile& profile, const Resident& row) {
    return profile.processes.has(row.process);
}

bool is_valid(const Profile& profile, const Event& row) {
    return profile.threads.has(row.thread) && profile.texts.has(row.name) &&
           profile.texts.has(row.detail);
}

bool is_valid(const Profile& profile, const Wait& row) {
    return is_placed(profile, row.thread, row.stack) && row.duration <= kLargestWeight &&
           row.end <= WaitEnd::Unseen;
}

bool is_valid(const Profile& profile, const Throw& row) {
    return is_placed(profile, row.thread, row.stack) && profile.texts.has(row.message) &&
           profile.stacks.has(row.catcher);
}

bool is_valid(const Profile& profile, const PoolState& row) {
    return profile.processes.has(row.process);
}

bool is_valid(const Profile& profile, const CallTimes& row) {
    return profile.threads.has(row.thread) && profile.locations.has(row.method) &&
           std::ranges::all_of(row.buckets,
                               [](const Bucket& bucket) { return bucket.index < kLatencyBuckets; });
}

bool is_valid(const Profile& profile, const Counter& row) {
    return profile.threads.has(row.thread) && profile.texts.has(row.name) &&
           profile.texts.has(row.unit);
}

bool is_valid(const Profile& profile, const Operation& row) {
    return is_placed(profile, row.thread, row.stack) && row.kind <= IoKind::File &&
           row.role <= IoRole::Hold && row.count != 0 &&
           std::max({row.time, row.duration, row.queue, row.dns, row.connect, row.tls,
                     row.reading}) <= kLargestWeight;
}

bool is_valid(const Profile& profile, const QueuedWork& row) {
    return profile.processes.has(row.process) && profile.requests.has(row.request) &&
           row.weight <= kLargestWeight;
}

bool is_valid(const Profile& profile, const TestRun& row) {
    return profile.processes.has(row.process) && profile.texts.has(row.name) &&
           std::max(row.time, row.duration) <= kLargestWeight;
}

template <class Rows>
bool read_row(Nanos time, ByteReader& in, const Profile& profile, Rows& rows,
              bool is_wanted = true) {
    auto row = decoded_at<typename Rows::value_type>(time, in);
    const bool valid = is_valid(profile, row);
    if (valid && is_wanted) {
        rows.push_back(std::move(row));
    }
    return valid;
}

} // namespace

bool TimelineReader::read_allocation(Nanos time, ByteReader& in, Profile& profile) {
    const auto row = decoded_at<Allocation>(time, in);
    const bool valid = is_placed(profile, row.thread, row.stack) && row.heap <= Heap::Mapping &&
                       row.count != 0 && row.size != 0 && row.size <= row.bytes &&
                       row.bytes <= kLargestWeight && allocations_ < UINT32_MAX;
    if (valid && is_wanted(time)) {
        profile.allocations.push_back(row);
        kept_.push_back(allocations_);
    }
    ++allocations_;
    return valid;
}

bool TimelineReader::read_fate(Nanos time, ByteReader& in, Profile& profile) const {
    const uint64_t back = in.varint();

    const Fate fate{time, AllocationId{}, decoded<bool>(in), decoded<uint8_t>(in)};
    if (back - 1 >= allocations_ || fate.generation > kPinnedGeneration) {
        return false;
    }
    // It is no further back among those that are kept, and without a filter it is just there.
    const auto nearest = kept_.end() - static_cast<long>(std::min<uint64_t>(back, kept_.size()));
    const auto place = nearest != kept_.end() && *nearest == allocations_ - back
                           ? nearest
                           : std::lower_bound(nearest, kept_.end(), allocations_ - back);
    if (place != kept_.end() && *place == allocations_ - back) {
        fate.apply_to(profile.allocations[static_cast<size_t>(place - kept_.begin())]);
    }
    return true;
}

bool TimelineReader::read_record(TimelineKind kind, Nanos time, ByteReader& in, Profile& profile) {
    switch (kind) {
    case TimelineKind::Allocation:
        return read_allocation(time, in, profile);
    case TimelineKind::Fate:
        return read_fate(time, in, profile);
    case TimelineKind::Collection:
        return read_row(time, in, profile, profile.collections);
    case TimelineKind::Resident:
        return read_row(time, in, profile, profile.residents);
    case TimelineKind::Event:
        return read_row(time, in, profile, profile.events, is_wanted(time));
    case TimelineKind::Wait:
        // One from before the range may reach into it.
        return read_row(time, in, profile, profile.waits, time <= to_);
    case TimelineKind::Throw:
        return read_row(time, in, profile, profile.throws, is_wanted(time));
    case TimelineKind::Pool:
        return read_row(time, in, profile, profile.pool_states, is_wanted(time));
    case TimelineKind::CallTimes:
        return read_row(time, in, profile, profile.call_times, is_wanted(time));
    case TimelineKind::Counter:
        return read_row(time, in, profile, profile.counters, is_wanted(time));
    case TimelineKind::Operation:
        return read_row(time, in, profile, profile.operations, time <= to_);
    case TimelineKind::Queued:
        return read_row(time, in, profile, profile.queued_work, is_wanted(time));
    case TimelineKind::TestRun:
        return read_row(time, in, profile, profile.test_runs, time <= to_);
    }
    return true; // from a later release
}

bool TimelineReader::read(Bytes chunk, Profile& profile) {
    ByteReader records(chunk);
    for (Nanos time = 0; !records.at_end();) {
        const auto kind = records.fixed<TimelineKind>();
        time += static_cast<Nanos>(records.zigzag());
        ByteReader fields(records.blob());
        if (!records.ok() || !read_record(kind, time, fields, profile) || !fields.ok()) {
            return false;
        }
    }
    return true;
}

} // namespace clrscope::formats::recording
