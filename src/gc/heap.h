#pragma once

#include "gc/runtime.h"
#include "wire/collector.h"

namespace clrscope::gc {

// In bytes, for each of System.GC's five generations: 0, 1, 2, large and pinned.
struct Sizes {
    static constexpr size_t kLarge = 3;
    static constexpr size_t kPinned = 4;

    std::array<uint64_t, 5> used{};
    std::array<uint64_t, 5> free{}; // between the objects

    uint64_t all_used() const { return sum(used); }
    uint64_t all_free() const { return sum(free); }

private:
    static uint64_t sum(const std::array<uint64_t, 5>& parts) {
        return parts[0] + parts[1] + parts[2] + parts[3] + parts[4];
    }
};

enum class Scope : uint8_t {
    Young,
    Full,
    Thorough, // a full one that also gives all free memory back
};

// Returns false to stop.
using ObjectVisitor = bool (*)(Address object, void* context);

// Where objects lie, and how the live ones are told from the dead. What is alive is decided
// elsewhere, in the same way for every heap.
class Heap {
public:
    // Any object outside is frozen: it never dies, and refers to none inside.
    bool holds(Address address) const { return addresses_.contains(address); }
    Range addresses() const { return addresses_; }

    // Zeroed. Zero if that would take the heap past `limit`. `size` is exact.
    virtual Address allocate(abi::AllocationContext& context, size_t size, uint32_t flags,
                             uint64_t limit) = 0;
    // How much may be allocated between the last collection and the next.
    virtual uint64_t budget() const = 0;
    virtual bool wants_full_collection() const = 0;
    virtual bool is_old(Address object) const = 0;
    virtual Sizes sizes() = 0;
    virtual uint64_t committed() const = 0;
    virtual abi::BarrierSetting barrier() const = 0;
    virtual bool moves_objects() const = 0;

    // The rest needs the threads stopped. A collection calls it in this order.
    virtual void take_back(abi::AllocationContext& context) = 0;
    virtual void prepare() {}
    // Dead ones too, if no collection has freed them yet.
    virtual void for_each_object(ObjectVisitor visit, void* context) = 0;
    // Zero if there is none.
    virtual Address object_around(Address address) = 0;
    virtual bool is_sound(Address object) {
        return holds(object) && object_around(object) == object;
    }
    virtual void begin(Scope scope) = 0;
    // Every pin comes before the first `keep`.
    virtual void pin(Address object) = 0;
    virtual void keep(Address object) = 0;
    // Keeps all that the kept objects refer to. Only after this does `survivor` know of them.
    virtual void trace() = 0;
    // Where it is now, or zero if it has not been kept. Null and frozen objects give themselves.
    virtual Address survivor(Address object) const = 0;
    // Before the weak references to dead objects are cleared for good.
    virtual void before_clearing() {}
    // The bytes that were kept.
    virtual uint64_t finish() = 0;

protected:
    explicit Heap(Range addresses) : addresses_(addresses) {}
    ~Heap() = default;

private:
    Range addresses_;
};

} // namespace clrscope::gc
