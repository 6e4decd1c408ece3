#include "agent/linux/native_blocks.h"

#include "agent/features/allocation_note.h"
#include "base/page_size.h"

namespace clrscope::agent {
namespace {

// After the first burst. A block costs some microseconds, so this is about 1% of a CPU.
constexpr int64_t kBlocksPerSecond = 2000;
constexpr int64_t kBlocksPerDoubling = 128;
constexpr uint64_t kFirstThreshold = 256;
constexpr uint64_t kHighestThreshold = uint64_t{1} << 31U;
// Past the first number, each further group doubles the threshold. That bounds the table at 8 MB.
constexpr size_t kHeldFreely = 100'000;
constexpr size_t kHeldPerDoubling = 8192;

} // namespace

void NativeBlocks::tell(uint64_t block, wire::Fate fate, uint64_t bytes) {
    const wire::BlockFate told{monotonic_now(), block, fate, bytes};
    notes_->add_fates({&told, 1});
}

void NativeBlocks::allocated(Address block, uint64_t size, uint64_t threshold) {
    const uint64_t id = notes_->new_block();
    const AllocationNote note({0, wire::Heap::Malloc, size, wire::Weighing::Threshold, threshold},
                              id);
    const bool told = notes_->add_with_stack(note.note(), Notes::Frames::All);
    const Lock lock(mutex_);
    if (told && blocks_.put(block, id)) {
        filter_->count(block, 1);
    } else if (told) {
        tell(id, wire::Fate::Died);
        notes_->count_loss(wire::Loss::NativeBlocks, std::max(size, threshold));
    }
    pace(lock);
}

void NativeBlocks::freed(Address block) {
    const Lock lock(mutex_);
    if (const uint64_t* id = blocks_.find(block)) {
        tell(*id, wire::Fate::Died);
        blocks_.erase(block);
        filter_->count(block, -1);
    }
}

uint64_t NativeBlocks::lowest_threshold(const Lock&) const {
    if (blocks_.size() < kHeldFreely) {
        return 1;
    }
    const size_t doublings =
        std::min<size_t>((blocks_.size() - kHeldFreely) / kHeldPerDoubling, 32);
    return std::min(kFirstThreshold << doublings, kHighestThreshold);
}

// A block that was not picked costs no accuracy on average, and one that is lost does. So the
// threshold also rises before notes are lost.
void NativeBlocks::pace(const Lock& lock) {
    credit_ = std::max(credit_ - 1, -kBlocksPerDoubling);
    uint64_t threshold = filter_->threshold;
    const bool crowded = notes_->is_crowded();
    if (++taken_ % (crowded ? 8 : kBlocksPerDoubling) == 0 && (crowded || credit_ < 0)) {
        threshold = std::clamp(threshold * 2, kFirstThreshold, kHighestThreshold);
    }
    filter_->threshold = std::max(threshold, lowest_threshold(lock));
}

void NativeBlocks::relax(Nanos now) {
    const Lock lock(mutex_);
    const auto earned =
        static_cast<int64_t>(elapsed(relaxed_at_, now) / (kSecond / kBlocksPerSecond));
    relaxed_at_ += static_cast<Nanos>(earned) * (kSecond / kBlocksPerSecond);
    credit_ = std::min(credit_ + earned, kBurst);
    if (credit_ > kBlocksPerDoubling && earned != 0 && !notes_->is_crowded()) {
        const uint64_t threshold = filter_->threshold;
        filter_->threshold =
            std::max(threshold > kFirstThreshold ? threshold / 2 : 1, lowest_threshold(lock));
    }
}

void NativeBlocks::mapped(Address start, uint64_t size) {
    size = (size + page_size() - 1) / page_size() * page_size();
    const uint64_t id = notes_->new_block();
    if (!notes_->add_with_stack(AllocationNote({0, wire::Heap::Mapping, size}, id).note(),
                                Notes::Frames::All)) {
        return;
    }
    const Lock lock(mutex_);
    const auto place = std::ranges::upper_bound(mappings_, start, {}, &Mapping::start);
    if (!mappings_.insert(static_cast<size_t>(place - mappings_.begin()),
                          {start, start + size, id})) {
        tell(id, wire::Fate::Died);
        notes_->count_loss(wire::Loss::NativeBlocks, size);
    }
}

bool NativeBlocks::unmapped(Address start, uint64_t size) {
    const Address end = start + (size + page_size() - 1) / page_size() * page_size();
    const Lock lock(mutex_);
    auto at = static_cast<size_t>(std::ranges::upper_bound(mappings_, start, {}, &Mapping::end) -
                                  mappings_.begin());
    bool known = false;
    while (at < mappings_.size() && mappings_[at].start < end) {
        const Mapping old = mappings_[at];
        known = true;
        tell(old.block, wire::Fate::Shrank, std::min(old.end, end) - std::max(old.start, start));
        mappings_.erase(at);
        for (const Mapping& rest :
             {Mapping{old.start, start, old.block}, Mapping{end, old.end, old.block}}) {
            at += rest.start < rest.end && mappings_.insert(at, rest) ? 1 : 0;
        }
    }
    return known;
}

} // namespace clrscope::agent
