#include "gc/machine.h"

#include "base/fd.h"
#include "base/page_size.h"
#include "base/short_text.h"
#include "gc/link.h"

#include <fcntl.h>

namespace clrscope::gc {
namespace {

uint64_t physical_memory() {
    return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * page_size();
}

// The number after `label` near the start of a file, or zero.
uint64_t number_in(const char* path, const char* label) {
    std::array<char, 256> text{};
    const Fd file(open(path, O_RDONLY | O_CLOEXEC));
    const char* found =
        read(file.get(), text.data(), text.size() - 1) > 0 ? strstr(text.data(), label) : nullptr;
    return found != nullptr ? leading_number(found + std::strlen(label)) : 0;
}

} // namespace

Machine::Machine(const Runtime& runtime, const Settings& settings)
    : runtime_(&runtime), settings_(&settings) {
    refresh(0);
}

bool Machine::refresh(uint64_t used) {
    uint64_t memory = runtime_->setting("GCTotalPhysicalMemory", "System.GC.TotalPhysicalMemory");
    memory = memory != 0 ? memory : settings_->container_memory;
    const bool is_confined = memory != 0 && memory < physical_memory();
    memory = is_confined ? memory : physical_memory();

    const uint64_t percent =
        runtime_->setting("GCHeapHardLimitPercent", "System.GC.HeapHardLimitPercent");
    // The first that is set counts. Without collections, nothing else would end the growth.
    const std::array<uint64_t, 4> limits{
        settings_->heap_limit, runtime_->setting("GCHeapHardLimit", "System.GC.HeapHardLimit"),
        percent < 100 ? memory / 100 * percent : 0,
        is_confined || settings_->mode == Mode::None ? memory / 4 * 3 : 0};
    const auto* limit =
        std::find_if(limits.begin(), limits.end() - 1, [](uint64_t each) { return each != 0; });
    if (*limit != 0 && *limit < used) {
        return false;
    }
    memory_ = memory;
    heap_limit_ = *limit;
    counts().heap_limit = *limit;
    return true;
}

// In a container this process stands for all.
uint64_t Machine::used_memory() const {
    const uint64_t all = memory_;
    return all < physical_memory()
               ? std::min(all, number_in("/proc/self/statm", " ") * page_size())
               : all - std::min(all, number_in("/proc/meminfo", "MemAvailable:") * kKiB);
}

} // namespace clrscope::gc
