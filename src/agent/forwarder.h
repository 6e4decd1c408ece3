#pragma once

#include "agent/features/contexts.h"
#include "agent/session_slot.h"
#include "agent/wall_sampler.h"

namespace clrscope::agent {

// Turns the records of the queue into messages, after those that describe what they mention.
class Forwarder {
public:
    struct Parts {
        SessionSlot* slot;
        Channel* channel;
        Sampler* sampler;
        ThreadTable* threads;
        Resolver* resolver;
        Notes* notes;
        std::optional<WallSampler>* wall;
        Contexts* contexts; // null if no record has one
    };

    explicit Forwarder(const Parts& parts) : parts_(parts) {
        static_cast<void>(frames_.resize(wire::kDeepestStack));
    }
    explicit operator bool() const { return !frames_.empty(); }

    void forward(uint64_t position, Bytes bytes);

private:
    void forward_sample(QueuedRecord& sample, ByteReader& rest);
    void forward_note(QueuedRecord& note, ByteReader& rest);
    unwind::Frames read_frames(QueuedRecord& record, ByteReader& rest);
    void send_context(const QueuedRecord& record, size_t frame_count);

    Parts parts_;
    Context context_;
    Vec<Address> frames_;
};

} // namespace clrscope::agent
