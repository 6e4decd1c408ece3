#include "agent/features/lock_waits.h"

namespace clrscope::agent {

using wire::WaitStep;

void LockWaits::on_callback(const Callback& callback) {
    if (has_managed_holders() && callback.slot == clr::callback::kThreadAssignedToOsThread) {
        const Lock lock(mutex_);
        os_ids_.put(
            *pointer_to<const uint32_t>(callback.arguments[0] + runtime_->managed_id_of_thread),
            static_cast<int>(callback.arguments[1]));
    }
}

// A thread that has started since is newer than any in the list.
void LockWaits::sync_with_runtime() {
    Vec<clr::ThreadId> threads;
    if (has_managed_holders()) {
        context_.runtime.threads(threads);
    }
    for (const clr::ThreadId thread : threads) {
        const int tid = context_.runtime.os_thread_id(thread);
        const uint32_t id = context_.resolver->memory()
                                .get<uint32_t>(thread + runtime_->managed_id_of_thread)
                                .value_or(0);
        if (const Lock lock(mutex_); tid != 0 && id != 0 && os_ids_.find(id) == nullptr) {
            os_ids_.put(id, tid);
        }
    }
}

uint64_t LockWaits::os_id_of(uint64_t holder) {
    if (!has_managed_holders()) {
        return holder;
    }
    const Lock lock(mutex_);
    const int* tid = holder != 0 ? os_ids_.find(holder) : nullptr;
    return tid != nullptr ? static_cast<uint64_t>(*tid) : 0;
}

void LockWaits::add_needs(Needs& needs) const {
    needs.events(clr::kRuntimeProvider, clr::kContentionKeyword, clr::kInformational);
    if (runtime_->announces_handle_waits) {
        needs.events(clr::kRuntimeProvider, clr::kWaitHandleKeyword, clr::kVerbose);
    }
}

void LockWaits::on_event(const Event& event) {
    if (event.is(clr::EventId::ContentionStart)) {
        ByteReader fields(event.payload);
        fields.take(3); // flags, the runtime's instance
        const auto lock = fields.fixed<uint64_t>();
        fields.fixed<Address>(); // the object, which may have moved since
        tell(WaitStep::LockStart, lock, os_id_of(fields.fixed<uint64_t>()));
    } else if (event.is(clr::EventId::ContentionStop)) {
        tell(WaitStep::LockEnd);
    } else if (event.is(clr::EventId::WaitStart)) {
        tell(WaitStep::HandleStart);
    } else if (event.is(clr::EventId::WaitStop)) {
        tell(WaitStep::HandleEnd);
    }
}

void LockWaits::tell(WaitStep step, uint64_t lock, uint64_t holder) {
    const std::array<uint64_t, 3> numbers{static_cast<uint64_t>(step), lock, holder};
    const Note note{wire::Type::Wait, {numbers}};
    if (step == WaitStep::LockStart || step == WaitStep::HandleStart) {
        context_.notes->add_with_stack(note, Notes::Frames::Program);
    } else {
        context_.notes->add(note);
    }
}

} // namespace clrscope::agent
