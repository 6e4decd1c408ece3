#pragma once

#include "gc/runtime.h"
#include "gc/settings.h"

namespace clrscope::gc {

// How much memory there is, and how much of it the heap may take. It honours the stock collector's
// settings for that.
class Machine {
public:
    Machine(const Runtime& runtime, const Settings& settings);

    // The settings may have changed. False, with nothing changed, if the limit is now below `used`.
    bool refresh(uint64_t used);

    uint64_t memory() const { return memory_; }
    // Zero for none.
    uint64_t heap_limit() const { return heap_limit_; }
    uint64_t used_memory() const;

private:
    const Runtime* runtime_;
    const Settings* settings_;
    std::atomic<uint64_t> memory_ = 0;
    std::atomic<uint64_t> heap_limit_ = 0;
};

} // namespace clrscope::gc
