#include "capture/allocation_recorder.h"

namespace clrscope::capture {

using namespace profile;

void AllocationRecorder::on_allocation(const Note& note, ByteReader& fields) {
    Allocation row{note.time, note.thread};
    row.count = fields.varint32();
    row.size = fields.varint();
    row.heap = static_cast<Heap>(fields.varint());
    const auto weighing = static_cast<wire::Weighing>(fields.varint());
    const uint64_t amount = fields.varint();
    const uint64_t block = fields.varint();
    const uint64_t factor = uint64_t{1} << (fields.varint() % 32);
    row.bytes = estimated_bytes(weighing, row.size, amount) * factor;
    if (!fields.ok() || row.size == 0 || row.count == 0 || row.heap > Heap::Mapping) {
        return;
    }
    // The agent needs a few ticks to find the allocator. If they go on, it has not found it.
    constexpr uint64_t kFewTicks = 32;
    if (weighing == wire::Weighing::Tick && ++ticks_ > kFewTicks) {
        context_.tracking->method = AllocationMethod::Ticks;
    }
    row.followed = block != 0;
    if (row.is_native()) {
        row.stack = context_.stacks->whole(note.stack);
    } else {
        const StackNamer::Type type = context_.stacks->type(note.subject);
        row.stack = context_.stacks->of_allocation(note.stack, type).with_context;
        row.boxed = type.made_as == symbols::Box;
        row.counted = weighing != wire::Weighing::FollowedOnly;
        if (factor != 1) {
            context_.tracking->widest_distance =
                std::max(context_.tracking->widest_distance, amount * factor);
        }
        if (follows_objects_ && !row.followed && weighing != wire::Weighing::Exact) {
            context_.tracking->unfollowed_bytes += row.bytes;
        }
    }
    const AllocationId id = context_.builder->writer().add(row);
    if (row.followed) {
        followed_[block] = {id, row.thread, row.stack, row.size};
    }
}

void AllocationRecorder::on_fate(const wire::BlockFate& fate) {
    const auto found = followed_.find(fate.block);
    if (found == followed_.end()) {
        return; // allocated by the agent itself
    }
    Followed& block = found->second;
    formats::RecordingWriter& writer = context_.builder->writer();
    const bool shrank = fate.fate == wire::Fate::Shrank;
    const bool ended = fate.fate != wire::Fate::Survived;
    const uint64_t generation = shrank ? 0 : std::min<uint64_t>(fate.detail, kPinnedGeneration);
    writer.add(Fate{fate.time, block.id, ended, static_cast<uint8_t>(generation)});
    if (shrank && fate.detail < block.size) {
        block.size -= fate.detail;
        block.id = writer.add(Allocation{fate.time, block.thread, block.stack, 1, Heap::Mapping,
                                         false, false, true, block.size, block.size});
    } else if (ended) {
        followed_.erase(found);
    }
}

} // namespace clrscope::capture
