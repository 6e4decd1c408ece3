#pragma once

#include "agent/signal/context_reader.h"
#include "agent/signal/last_walk.h"
#include "agent/signal/sampler.h"

namespace clrscope::agent {

// A walk of the calling thread's stack, as far as the cached rules go. It reads no code and no
// table. The frame that it starts from must outlive it.
class StackWalk {
public:
    StackWalk(Sampler& sampler, const unwind::Registers& start, unwind::StackView stack,
              LastWalk* last = nullptr);
    // Likewise with the thread's context, if the reader is on. That must outlive it too.
    StackWalk(Sampler& sampler, const unwind::Registers& start, unwind::StackView stack,
              LastWalk* last, ContextReader& reader, int tid);
    // Of a copy of another thread's stack, with the context that was read from that.
    StackWalk(Sampler& sampler, const unwind::Registers& start, unwind::StackView stack,
              Context& context);
    StackWalk(const StackWalk&) = delete;
    StackWalk& operator=(const StackWalk&) = delete;
    ~StackWalk();

    // False if every frame buffer is in use.
    explicit operator bool() const { return buffer_ < Sampler::kFrameBuffers; }
    bool is_finished() const { return end_ != unwind::WalkEnd::NeedsRule; }
    bool is_broken() const { return end_ == unwind::WalkEnd::Broken; }
    std::span<const Address> frames() const {
        return frames_.space.first(frames_.count).subspan(dropped_);
    }
    // Leaves out the innermost frames for as long as `is_unwanted(address)`, but keeps the last.
    template <class Predicate> void drop_innermost(const Predicate& is_unwanted) {
        while (dropped_ + 1 < frames_.count && is_unwanted(frames_.space[dropped_])) {
            ++dropped_;
            if (context_ != nullptr) {
                context_->drop_frame();
            }
        }
    }
    const Context* context() const { return context_; }
    const unwind::Registers& registers() const { return registers_; }
    unwind::StackView unwalked() const { return stack_.from(registers_.sp() - unwind::kRedZone); }

private:
    struct Starts {
        std::span<const Address> of_frames;
        uint64_t layout; // as ContextReader takes it
    };

    bool take_buffer();
    template <class FindRule> void walk_by(const FindRule& find_rule);
    void walk(const unwind::Registers& start, LastWalk* last);
    Starts walk_with_starts();

    Sampler* sampler_;
    Context* context_ = nullptr;
    // The thread may have little stack left, so frames are gathered elsewhere.
    size_t buffer_ = 0;
    unwind::Registers registers_;
    unwind::StackView stack_;
    unwind::Frames frames_;
    size_t dropped_ = 0;
    unwind::WalkEnd end_ = unwind::WalkEnd::Broken;
};

struct Fields {
    std::span<const uint64_t> numbers = {};
    Bytes blob = {};
    const Context* context = nullptr; // if there is no walk
};

// Queues a record, with up to `most_copied` bytes of the rest of the stack if the walk is
// unfinished. `walk` may be null. Returns the numbers' place in the queue, or null if there is no
// room.
uint64_t* enqueue(Sampler& sampler, QueuedRecord record, const Fields& fields,
                  const StackWalk* walk, size_t most_copied = Sampler::kLargestStackCopy);

void wake_session(const Sampler& sampler);

} // namespace clrscope::agent
