#include "agent/features/lock_waits.h"

namespace clrscope::agent {

using wire::WaitStep;

void LockWaits::add_needs(Needs& needs) const {
    needs.events(clr::kRuntimeProvider, clr::kContentionKeyword, clr::kInformational);
    if (with_handles_) {
        needs.events(clr::kRuntimeProvider, clr::kWaitHandleKeyword, clr::kVerbose);
    }
}

void LockWaits::on_event(const Event& event) {
    if (event.is(clr::EventId::ContentionStart)) {
        ByteReader fields(event.payload);
        fields.take(3); // flags, the runtime's instance
        const auto lock = fields.fixed<uint64_t>();
        fields.fixed<Address>(); // the object, which may have moved since
        tell(WaitStep::LockStart, lock, fields.fixed<uint64_t>());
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
        notes_->add_with_stack(note, Notes::Frames::Program);
    } else {
        notes_->add(note);
    }
}

} // namespace clrscope::agent
