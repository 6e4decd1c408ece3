#include "heap/analysis.h"

namespace clrscope::heap {
namespace {

// The sources of values have caches.
class LockedMemory final : public Memory {
public:
    explicit LockedMemory(std::shared_ptr<Memory> memory) : memory_(std::move(memory)) {}

    size_t read_some(Address address, std::span<uint8_t> out) override {
        const std::lock_guard lock(mutex_);
        return memory_->read_some(address, out);
    }

private:
    std::shared_ptr<Memory> memory_;
    std::mutex mutex_;
};

} // namespace

Analysis::Analysis(Heap heap) : heap_(std::move(heap)) {
    if (heap_.values) {
        heap_.values = std::make_shared<LockedMemory>(std::move(heap_.values));
    }
}

} // namespace clrscope::heap
