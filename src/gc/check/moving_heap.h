#pragma once

#include "gc/check/cell.h"
#include "gc/check/history.h"
#include "gc/check/ring.h"
#include "gc/check/tombstones.h"

namespace clrscope::gc {

// Each collection copies every object that is not pinned to new addresses, and closes the old
// pages.
class MovingHeap final : public Heap {
public:
    // `interval` is zero for the default.
    MovingHeap(const Runtime& runtime, Handles& handles, Range addresses, uint64_t interval);

    Address allocate(abi::AllocationContext& context, size_t size, uint32_t flags,
                     uint64_t limit) override;
    uint64_t budget() const override;
    bool wants_full_collection() const override { return true; }
    bool is_old(Address object) const override { return Cell(object).is_settled(); }
    Sizes sizes() override;
    uint64_t committed() const override { return committed_.load(std::memory_order_relaxed); }
    abi::BarrierSetting barrier() const override { return {}; }
    bool moves_objects() const override { return true; }

    void take_back(abi::AllocationContext& context) override { context.own = {}; }
    void prepare() override;
    void for_each_object(ObjectVisitor visit, void* context) override;
    Address object_around(Address address) override;
    bool is_sound(Address object) override;
    void begin(Scope scope) override;
    void pin(Address object) override;
    void keep(Address object) override { evacuate(object); }
    void trace() override;
    Address survivor(Address object) const override;
    void before_clearing() override { tombstones_.set_up(*this); }
    uint64_t finish() override;

    // Looks for stray writes while the threads run, and ends the process at one. It does nothing
    // during a collection.
    void look_for_damage();
    // What is known of an access that has faulted. False if it is not the heap's matter.
    bool explain(wire::gc::Message& fault);

private:
    Range take(size_t size, size_t unit);
    Range take_run(size_t size, size_t unit, uint64_t limit);
    Address take_cell(std::array<Address, 2>& buffer, size_t size, size_t unit, uint64_t limit);
    template <class Visit> void survey(const Visit& visit);
    std::optional<wire::gc::Message> overrun_into(Address address);
    Address evacuate(Address object);
    void keep_pinned_pages(Vec<Range>& pages);

    const Runtime* runtime_;
    uint64_t interval_;
    Mutex mutex_; // held all through a collection
    Ring ring_;
    History history_;
    Tombstones tombstones_;

    Range slab_; // open, and not yet used
    Address populated_ = 0;
    Vec<Range> slabs_; // since the last collection began
    Vec<Range> runs_;  // each holds cells from its start, and then zeros
    std::array<Address, 2> pinned_buffer_{};
    // What the moved and the dead have left in pages that stay open.
    Vec<Range> poisoned_;
    std::atomic<uint64_t> committed_ = 0;
    uint64_t kept_committed_ = 0;
    uint64_t kept_bytes_ = 0;
    uint64_t allocated_before_ = 0; // the last collection

    // Of the collection under way.
    Vec<Address> objects_; // all, sorted
    Vec<Address> pinned_;
    Vec<Address> unscanned_;
};

} // namespace clrscope::gc
