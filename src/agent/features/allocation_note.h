#pragma once

#include "agent/notes.h"

namespace clrscope::agent {

// The numbers of an Allocation message.
class AllocationNote {
public:
    static constexpr size_t kCountAt = 0;
    static constexpr size_t kSizeAt = 1;

    struct What {
        clr::ClassId type = 0;
        wire::Heap heap = wire::Heap::Small;
        uint64_t size = 0;
        wire::Weighing weighing = wire::Weighing::Exact;
        uint64_t amount = 0;   // as `weighing` says
        unsigned halvings = 0; // of its chance, after it was picked
    };

    AllocationNote(const What& what, uint64_t block)
        : what_(what), numbers_{1,
                                what.size,
                                static_cast<uint64_t>(what.heap),
                                static_cast<uint64_t>(what.weighing),
                                what.amount,
                                block,
                                what.halvings} {}

    Note note() const {
        const bool native = what_.heap == wire::Heap::Malloc || what_.heap == wire::Heap::Mapping;
        return {wire::Type::Allocation,
                {numbers_},
                {what_.type, native ? Subject::None : Subject::Class},
                native ? wire::Loss::NativeBlocks : wire::Loss::Objects,
                rough_bytes() << what_.halvings};
    }

private:
    // What it stands for, to 5% and without libm.
    uint64_t rough_bytes() const {
        const uint64_t size = what_.size;
        const uint64_t amount = what_.amount;
        return what_.weighing == wire::Weighing::Poisson && size < 3 * amount
                   ? amount + size / 2 + size * size / (12 * amount)
                   : std::max(size, amount);
    }

    What what_;
    std::array<uint64_t, 7> numbers_;
};

// What an object takes in the heap, and what the runtime counts as allocated.
inline uint64_t padded_size(uint64_t size) {
    return (size + 7) / 8 * 8;
}

} // namespace clrscope::agent
