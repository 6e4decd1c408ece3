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

bool read_collection(Nanos time, ByteReader& in, Profile& profile) {
    auto row = decoded_at<Collection>(time, in);
    const bool valid = is_placed(profile, row.thread, row.stack) &&
                       row.generation <= kOldestGeneration &&
                       row.sizes.size() <= kFrozenGeneration &&
                       std::ranges::all_of(row.changed_regions, [](const Region& region) {
                           return region.generation <= kFrozenGeneration;
                       });
    if (valid) {
        profile.collections.push_back(std::move(row));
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
        return read_collection(time, in, profile);
    case TimelineKind::Resident: {
        auto row = decoded_at<Resident>(time, in);
        const bool valid = profile.processes.has(row.process);
        if (valid) {
            profile.residents.push_back(std::move(row));
        }
        return valid;
    }
    case TimelineKind::Event: {
        const auto row = decoded_at<Event>(time, in);
        const bool valid = profile.threads.has(row.thread) && profile.texts.has(row.name) &&
                           profile.texts.has(row.detail);
        if (valid && is_wanted(time)) {
            profile.events.push_back(row);
        }
        return valid;
    }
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
