#include "agent/features/picked_objects.h"

#include "agent/features/allocation_note.h"

namespace clrscope::agent {

void PickedObjects::start() {
    is_on_ = true;
    allocator_hook::connect(*this, *context_.suspensions, context_.runtime.address_in_runtime());
}

void PickedObjects::on_picked(Address object, uint64_t size, wire::Heap heap) {
    const uint64_t block = live_ != nullptr ? live_->reserve_block() : 0;
    const AllocationNote note({0, heap, size, wire::Weighing::Poisson, clr::kMeanBytesPerSample},
                              block);
    context_.notes->with_stack(Notes::Frames::Program, [&](const StackWalk& walk) {
        const Lock lock(mutex_);
        if (uint64_t* numbers = is_on_ ? context_.notes->place(note.note(), &walk) : nullptr) {
            objects_.push({object, numbers, block, heap});
        }
    });
}

bool PickedObjects::name_finished(const Lock&, bool gives_up) {
    bool has_all = true;
    for (Object& object : std::span(objects_).subspan(named_)) {
        if (object.numbers != nullptr) {
            const Address type = std::atomic_ref(*pointer_to<Address>(object.address)).load();
            Notes::subject_of(object.numbers).id = type;
            object.numbers = type != 0 || gives_up ? nullptr : object.numbers;
        }
        has_all = has_all && object.numbers == nullptr;
        named_ += has_all ? 1 : 0;
    }
    return has_all;
}

// An object lacks its type only for a few instructions, unless its thread has lost the CPU.
void PickedObjects::name_all() {
    const Nanos deadline = monotonic_now() + kSecond;
    while (!name_finished(Lock(mutex_), monotonic_now() > deadline)) {
        sleep_for(kMillisecond / 20);
    }
}

void PickedObjects::on_program_stopped() {
    const Lock lock(mutex_);
    name_finished(lock, true);
    for (const Object& object : objects_) {
        if (object.block != 0) {
            live_->follow_block(object.block, object.address, object.heap);
        }
    }
    objects_.clear();
    named_ = 0;
}

void PickedObjects::stop() {
    {
        const Lock lock(mutex_);
        if (!std::exchange(is_on_, false)) {
            return;
        }
    }
    name_all();
    allocator_hook::disconnect(*this);
}

} // namespace clrscope::agent
