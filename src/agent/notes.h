#pragma once

#include "agent/own_process.h"
#include "agent/signal/context_reader.h"
#include "agent/signal/stack_walk.h"
#include "base/pages.h"
#include "base/sync.h"
#include "clr/profiler_info.h"

namespace clrscope::agent {

// Something that happened on the calling thread, on its way to the client as one message.
struct Note {
    wire::Type type;
    Fields fields = {};
    Subject subject = {};
    // What is counted if it cannot be kept.
    wire::Loss loss = wire::Loss::Events;
    uint64_t weight = 0;
};

// How features tell the client what happens on the target's threads. Notes go through the
// sampler's queue, so the session's thread finishes their stacks and names their subjects.
class Notes {
public:
    Notes(Sampler& sampler, Address in_runtime);
    explicit operator bool() const { return static_cast<bool>(stacks_); }

    // Whether a stack keeps the runtime's frames under its last managed one. One that does not
    // comes with its context.
    enum class Frames : uint8_t { All, Program };

    // All return false, and count the loss, if the client or the session's thread is too far
    // behind.
    bool add(const Note& note) { return add(note, nullptr); }
    bool add(const Note& note, const StackWalk* walk) { return place(note, walk) != nullptr; }
    bool add_with_stack(const Note& note, Frames frames) {
        bool added = false;
        with_stack(frames, [&](const StackWalk& walk) { added = add(note, &walk); });
        return added;
    }
    // Returns the note's numbers, or null. Until the next Feature::before_drain they can be changed
    // in place, and so can its subject.
    uint64_t* place(const Note& note, const StackWalk* walk);
    static Subject& subject_of(uint64_t* numbers) {
        return (reinterpret_cast<QueuedRecord*>(numbers) - 1)->subject;
    }
    // The same, but it counts no loss.
    uint64_t* try_add(const Note& note, const StackWalk* walk,
                      size_t most_copied = Sampler::kLargestStackCopy);

    // Calls `use` with a walk of the calling thread's stack.
    template <class Use> void with_stack(Frames frames, const Use& use) {
        with_own_stack([&](const unwind::Registers& start, unwind::StackView stack,
                           LastWalk* last) {
            ContextReader reader(frames == Frames::Program ? sampler_->contexts.load() : nullptr);
            StackWalk walk(*sampler_, start, stack, last, reader, own_tid());
            walk.drop_innermost([&](Address address) {
                return is_own_code(address) ||
                       (frames == Frames::Program && runtime_code_.contains(address));
            });
            use(walk);
        });
    }

    // Calls `use(registers, stack, last_walk)`, and the last may be null.
    template <class Use> void with_own_stack(const Use& use) {
        unwind::Registers start;
        start.take_own();
        const int tid = own_tid();
        KnownStack& known = (*stacks_)[static_cast<size_t>(tid) % stacks_->size()];
        const bool mine = !known.in_use.exchange(true, std::memory_order_acquire);
        StackBounds fresh{};
        use(start, (mine ? known.bounds : fresh).view(start.sp(), stack_top(tid)),
            mine ? &known.last : nullptr);
        if (mine) {
            known.in_use.store(false, std::memory_order_release);
        }
    }

    // Names a block of memory whose fate will be told.
    uint64_t new_block() { return ++blocks_; }
    // A fate is never lost, since its block would then look like a leak.
    void add_fates(std::span<const wire::BlockFate> fates);
    void count_loss(wire::Loss loss, uint64_t weight);

    // After a walk that met new code, where the same is likely to come again at once: wakes the
    // session's thread to learn it, and gives way if copied stacks are piling up.
    void hurry() const;
    // For a note that may be the process's last: has it sent without the usual delay.
    void send_at_once() {
        urgent_ = true;
        wake_session(*sampler_);
    }
    bool take_urgency() { return urgent_.exchange(false); }

    Sampler& sampler() const { return *sampler_; }
    bool is_client_behind() const { return unsent_.load(std::memory_order_relaxed) > kMostUnsent; }
    // Notes will soon be lost unless they come more slowly.
    bool is_crowded() const {
        return sampler_->queue.used() > Sampler::kQueueSize / 2 ||
               unsent_.load(std::memory_order_relaxed) > kMostUnsent / 8;
    }

    // Notes would be refused once the queue has been drained, unless far fewer come.
    bool has_large_backlog() const {
        return sampler_->queue.used() + unsent_.load(std::memory_order_relaxed) >
               Sampler::kQueueSize / 8 * 7;
    }

    // Only short ones are sure to find room.
    bool is_nearly_full() const {
        return sampler_->queue.used() > Sampler::kQueueSize / 8 * 7 ||
               unsent_.load(std::memory_order_relaxed) > kMostUnsent / 8 * 7;
    }

    // The queue is drained only once more.
    bool is_closing() const { return closing_.load(); }

    // For the session's thread. A fate is sent after the note of its block: collect the fates
    // before reading the end of the queue, and send them once it is drained to there.
    void set_unsent(size_t bytes) { unsent_.store(bytes); }
    void set_closing() { closing_.store(true); }
    void collect_fates();
    void send_fates(ByteWriter& out);
    void send_losses(ByteWriter& out) const;

private:
    // More than half the queue, which one drain can turn into messages.
    static constexpr size_t kMostUnsent = size_t{10} << 20U;
    static constexpr size_t kShortStackCopy = size_t{12} << 10U;

    struct KnownStack {
        std::atomic<bool> in_use;
        StackBounds bounds;
        LastWalk last;
    };
    struct Lost {
        std::atomic<uint64_t> count;
        std::atomic<uint64_t> weight;
    };

    Sampler* sampler_;
    clr::CodeRange runtime_code_;
    std::atomic<size_t> unsent_{0};
    std::atomic<bool> closing_{false};
    std::atomic<bool> urgent_{false};
    std::atomic<uint64_t> blocks_{0};
    std::array<Lost, wire::kLossKinds> lost_{};
    Pages<std::array<KnownStack, 512>> stacks_; // by thread id; threads that share one take turns
    Mutex mutex_;
    Vec<wire::BlockFate> new_fates_;
    Vec<wire::BlockFate> collected_fates_;
};

} // namespace clrscope::agent
