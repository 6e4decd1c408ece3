#pragma once

#include "capture/allocation_recorder.h"
#include "capture/call_recorder.h"
#include "capture/callback_recorder.h"
#include "capture/collection_recorder.h"
#include "capture/event_recorder.h"
#include "capture/exception_recorder.h"
#include "capture/io_recorder.h"
#include "capture/resident_account.h"
#include "capture/wait_recorder.h"

namespace clrscope::capture {

// Hands what one agent's features send to the recorder for each.
class NoteRecorder {
public:
    struct Parts {
        RecordingBuilder* builder;
        StackNamer* stacks;
        const Sampling* sampling;
        const os::Process* target;
        profile::ProcessId process;
        std::function<Nanos(Nanos)> local_time;
    };

    explicit NoteRecorder(const Parts& parts);
    NoteRecorder(const NoteRecorder&) = delete;
    NoteRecorder& operator=(const NoteRecorder&) = delete;

    static bool is_note(wire::Type type);
    void on_note(wire::Type type, const Note& note, ByteReader& fields);
    // False if the message is none of a feature's.
    bool on_message(wire::Type type, ByteReader& fields);
    // Writes the counters and settings if they have changed.
    void update(Nanos now);
    void thread_ended(profile::ThreadId thread, Nanos now) { waits_.thread_ended(thread, now); }
    bool is_paused() const { return events_.is_paused(); }
    const WaitRecorder& waits() const { return waits_; }
    // Writes the operations that are under way, so that they are counted.
    void close_operations(Nanos now) { operations_.finish(now); }
    // Writes what is still open.
    void finish(Nanos now);
    uint64_t lost() const {
        return tracking_.lost_objects + tracking_.lost_blocks + tracking_.lost_events +
               following_.lost_requests + following_.lost_awaits + following_.lost_operations;
    }

private:
    ScopeRecorder* scopes() const {
        return stacks_->contexts() != nullptr ? stacks_->contexts()->scopes() : nullptr;
    }
    void on_missed_region(const Note& note);
    void on_fates(ByteReader& fields);
    void on_losses(ByteReader& fields);
    void on_malloc_totals(ByteReader& fields);
    void on_io_coverage(ByteReader& fields);
    void on_inventory(ByteReader& fields);

    RecordingBuilder* builder_;
    StackNamer* stacks_;
    profile::ProcessId process_;
    std::function<Nanos(Nanos)> local_time_;
    profile::Tracking tracking_;
    profile::Tracking written_;
    profile::Following following_;
    profile::Following written_following_;
    AllocationRecorder allocations_;
    CollectionRecorder collections_;
    CallbackRecorder callbacks_;
    EventRecorder events_;
    WaitRecorder waits_;
    ExceptionRecorder exceptions_;
    CallRecorder calls_;
    IoRecorder operations_;
    profile::Inventory inventory_;
    std::optional<ResidentAccount> resident_;
};

} // namespace clrscope::capture
