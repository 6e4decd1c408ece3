#include "agent/blocked_stacks.h"

namespace clrscope::agent {

BlockedStacks::Result BlockedStacks::send_walked(const ThreadTable::Entry& thread, Nanos now,
                                                 Nanos clock, const unwind::Registers& position,
                                                 const unwind::StackView& stack,
                                                 const unwind::Frames& frames, bool whole) {
    const bool has_context = sampler_->contexts.load() == nullptr || !whole ||
                             send_context(thread, clock, position, stack);
    write_stack(*out_, thread.serial, now, wire::Blocked | (whole ? 0 : wire::Truncated), 0,
                frames);
    return has_context ? Result::Sent : Result::SentWithoutContext;
}

// It walks the copy once more, to place what the context has found in it.
bool BlockedStacks::send_context(const ThreadTable::Entry& thread, Nanos clock,
                                 const unwind::Registers& position,
                                 const unwind::StackView& stack) {
    ContextReader reader(sampler_->contexts);
    Context* context = reader.read(thread.tid, position, stack);
    if (context == nullptr || progress_of(thread) != clock) {
        return false;
    }
    unwind::Registers registers = position;
    unwind::Frames frames{frames_, 0};
    if (context->head.sightings != 0) {
        resolver_->finish(registers, stack, frames, context);
    }
    contexts_->send(*context, frames.count);
    return true;
}

} // namespace clrscope::agent
