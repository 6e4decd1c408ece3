#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// The start and the end of each wait for a lock, and from .NET 9 on for a handle. The client pairs
// them, so it also knows of a wait that never ends.
class LockWaits final : public Feature {
public:
    explicit LockWaits(const FeatureContext& context)
        : context_(context), runtime_(&context.runtime.traits()) {}

    void add_needs(Needs& needs) const override {
        needs.events(clr::kRuntimeProvider, clr::kContentionKeyword, clr::kInformational);
        if (runtime_->announces_handle_waits) {
            needs.events(clr::kRuntimeProvider, clr::kWaitHandleKeyword, clr::kVerbose);
        }
    }

    void on_event(const Event& event) override {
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

    void on_callback(const Callback& callback) override {
        if (has_managed_holders() && callback.slot == clr::callback::kThreadAssignedToOsThread) {
            const Lock lock(mutex_);
            os_ids_.put(
                *pointer_to<const uint32_t>(callback.arguments[0] + runtime_->managed_id_of_thread),
                static_cast<int>(callback.arguments[1]));
        }
    }

    // A thread that has started since is newer than any in the list.
    void sync_with_runtime() override {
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

    // Listing the threads takes a lock that an unload can hold.
    bool waits_for_program() const override { return has_managed_holders(); }

private:
    using WaitStep = wire::WaitStep;

    bool has_managed_holders() const { return runtime_->managed_id_of_thread != 0; }

    uint64_t os_id_of(uint64_t holder) {
        if (!has_managed_holders()) {
            return holder;
        }
        const Lock lock(mutex_);
        const int* tid = holder != 0 ? os_ids_.find(holder) : nullptr;
        return tid != nullptr ? static_cast<uint64_t>(*tid) : 0;
    }

    void tell(wire::WaitStep step, uint64_t lock = 0, uint64_t holder = 0) {
        const std::array<uint64_t, 3> numbers{static_cast<uint64_t>(step), lock, holder};
        const Note note{wire::Type::Wait, {numbers}};
        if (step == WaitStep::LockStart || step == WaitStep::HandleStart) {
            context_.notes->add_with_stack(note, Notes::Frames::Program);
        } else {
            context_.notes->add(note);
        }
    }

    FeatureContext context_;
    const clr::Version* runtime_;
    Mutex mutex_;
    KeyMap<int> os_ids_; // by managed id, which the runtime uses again
};

} // namespace clrscope::agent
