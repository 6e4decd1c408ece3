#pragma once

#include "base/sync.h"
#include "gc/heap.h"
#include "gc/sweep/marker.h"
#include "gc/sweep/residence.h"
#include "gc/sweep/space.h"

namespace clrscope::gc {

// Nothing moves. Marks stay from one collection to the next, so a marked object is an old one. A
// young collection marks from the roots and from the old objects that were written to, and a full
// one clears the marks first.
class SweepHeap final : public Heap {
public:
    struct Tables {
        Address marks, residence, cards, bundles;

        // False if there is no room.
        bool map(size_t heap_size);
    };

    // `young_budget` is zero for the default. A heap that is never collected needs no barrier.
    SweepHeap(const Runtime& runtime, Range addresses, const Tables& tables, uint64_t young_budget,
              bool is_collected);

    Address allocate(abi::AllocationContext& context, size_t size, uint32_t flags,
                     uint64_t limit) override;
    uint64_t budget() const override;
    bool wants_full_collection() const override { return marked_bytes() > full_at_; }
    bool is_old(Address object) const override { return marks_.is_covered(object); }
    Sizes sizes() override;
    uint64_t committed() const override { return residence_.bytes(); }
    abi::BarrierSetting barrier() const override;
    bool moves_objects() const override { return false; }

    void take_back(abi::AllocationContext& context) override;
    void for_each_object(ObjectVisitor visit, void* context) override;
    Address object_around(Address address) override;
    void begin(Scope scope) override;
    void pin(Address object) override { marker_.add(object); }
    void keep(Address object) override { marker_.add(object); }
    void trace() override { marker_.trace(); }
    Address survivor(Address object) const override;
    uint64_t finish() override;

private:
    enum Kind : uint8_t { Small, Large, Pinned };

    Range take_run(Space& space, Space::Use use, size_t least, size_t most, uint32_t flags,
                   uint64_t limit);
    void scan_cards(const Space& space);
    uint64_t marked_bytes() const;
    void give_back(uint64_t allowance);

    Tables tables_;
    uint64_t young_budget_;
    bool is_collected_;
    Mutex mutex_;
    Marks marks_;
    Residence residence_;
    Marker marker_;
    std::array<Space, 3> spaces_;
    Scope scope_ = Scope::Young;
    uint64_t full_at_;
};

} // namespace clrscope::gc
