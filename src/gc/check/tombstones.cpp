#include "gc/check/tombstones.h"

#include <sys/uio.h>

namespace clrscope::gc {
namespace {

// Zero if it cannot be read.
Address word_at(Address address) {
    Address word = 0;
    const iovec own{&word, sizeof word};
    const iovec other{pointer_to(address), sizeof word};
    return process_vm_readv(getpid(), &own, 1, &other, 1, 0) == sizeof word ? word : 0;
}

bool has_sync_block(Address object) {
    return (header_bits(object).load() & abi::kHeaderKind) == abi::kHasSyncBlock;
}

// The program may have long weak handles of its own to the delegate, which must be cleared. If the
// layout should differ, none matches.
bool is_thunk_handle(const Runtime& runtime, Address sync_block, const Handle* handle) {
    const Address thunk = word_at(word_at(sync_block + runtime.interop_of_sync_block()));
    return word_at(thunk + abi::kHandleOfThunk) == address_of(handle);
}

// After each visit the runtime may free an idle sync block, and clear its index in the object's
// header. In the old copy of a moved object, that would overwrite half of the new address.
template <class Visit>
void for_each_sync_block(const Runtime& runtime, const Heap& heap, const Visit& visit) {
    runtime.for_each_sync_block([&](Address& object) {
        if (const Address moved = heap.survivor(object); moved != 0) {
            object = moved;
        }
        visit(object);
    });
}

} // namespace

void Tombstones::free_oldest(const Heap& heap) {
    first_ = last_ - kCount / 2;
    for_each_sync_block(*runtime_, heap, [&](Address& object) {
        if (const size_t index = (object - addresses_.start) / kSpacing;
            holds(object) && stones_[index].number <= first_) {
            stones_[index].handle->object = 0;
            object = 0;
        }
    });
}

void Tombstones::set_up(const Heap& heap) {
    ++collections_;
    candidates_.clear();
    handles_->for_each(false, [&](Handle& handle) {
        if (handle.kind == HandleKind::WeakLong && heap.survivor(handle.object) == 0 &&
            has_sync_block(handle.object) && runtime_->loader_of(handle.object) == 0) {
            push(candidates_, &handle);
        }
    });
    if (candidates_.empty() || addresses_.empty()) {
        return;
    }
    if (last_ - first_ > kCount / 4 * 3) {
        free_oldest(heap);
    }
    std::ranges::sort(candidates_, {}, &Handle::object);
    const uint64_t before = last_;
    for_each_sync_block(*runtime_, heap, [&](Address& object) {
        // The block's own address is the word before.
        const Address block = at(address_of(&object) - kWord);
        for (Handle* handle : std::ranges::equal_range(candidates_, object, {}, &Handle::object)) {
            if (last_ - first_ < kCount && is_thunk_handle(*runtime_, block, handle)) {
                ++last_;
                stones_[last_ % kCount] = {last_, collections_, at(object), handle};
                object = addresses_.start + last_ % kCount * kSpacing + kHeader;
                break;
            }
        }
    });
    for (uint64_t number = before + 1; number <= last_; ++number) {
        stones_[number % kCount].handle->object =
            addresses_.start + number % kCount * kSpacing + kHeader;
    }
}

wire::gc::Sighting Tombstones::find(Address address) const {
    const Stone& stone = stones_[(address - addresses_.start) / kSpacing];
    return {address, 0, stone.type, collections_ - stone.collection + 1};
}

} // namespace clrscope::gc
