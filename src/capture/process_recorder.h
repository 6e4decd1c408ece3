#pragma once

#include "capture/note_recorder.h"
#include "os/limits.h"

namespace clrscope::capture {

// Of a time that an agent has just sent. Its process may have a clock of its own.
Nanos start_by_own_clock(Nanos start);

// Of all processes of a recording.
struct Tally {
    uint64_t stacks = 0;
    uint64_t truncated = 0;
    uint64_t lost = 0;
};

// The first throw of its type. The thread waits there.
struct HeldThrow {
    uint64_t ticket = 0;
    uint32_t thread = 0;
    std::string type;
    Nanos time = 0; // in the recording, until the recorder makes it one of our monotonic clock
};

// Puts what one agent sends, from its Started message on, into the recording.
class ProcessRecorder {
public:
    struct Shared {
        RecordingBuilder* builder;
        symbols::SymbolStore* symbols;
        Tally* tally;
        const Sampling* sampling;
        Nanos origin; // of the recording's times, on our monotonic clock
    };

    // `process` lacks what `started` tells.
    ProcessRecorder(const Shared& shared, const os::Process& target, os::FileRoot root,
                    profile::Process process, ByteReader& started);
    ProcessRecorder(const ProcessRecorder&) = delete;
    ProcessRecorder& operator=(const ProcessRecorder&) = delete;

    void handle(wire::Type type, ByteReader& fields);
    // Nothing more comes from the agent.
    void finish() { notes_->finish(std::max(totals_.end, latest_)); }
    void close_operations() { notes_->close_operations(std::max(totals_.end, latest_)); }
    std::vector<profile::Wait> open_waits() const {
        return notes_->waits().open_waits(std::max(totals_.end, latest_));
    }
    std::vector<HeldThrow> take_held_throws() { return std::exchange(held_throws_, {}); }

private:
    struct Thread {
        profile::Thread row;
        std::optional<profile::ThreadId> id; // once it has a sample
        profile::StackId running = profile::StackId::Empty;
        profile::StackId blocked = profile::StackId::Empty;
        profile::StackId running_without_request = profile::StackId::Empty;
        Nanos most_in_request = profile::kNever; // of the time that goes with `running`
    };

    Nanos local_time(Nanos agent_time) const {
        return elapsed(agent_origin_, agent_time + kTimeBias);
    }
    void on_status(ByteReader& fields);
    void on_thread(ByteReader& fields);
    void on_thread_ended(ByteReader& fields);
    void on_stack(ByteReader& fields);
    void on_wall(ByteReader& fields);
    void on_note(wire::Type type, ByteReader& fields);
    profile::ThreadId id_of(Thread& thread);

    // Keeps the origin positive where the target's clock is behind ours.
    static constexpr Nanos kTimeBias = Nanos{1} << 62U;

    RecordingBuilder* builder_;
    Tally* tally_;
    bool records_cpu_;
    StackNamer stacks_;
    ContextRecorder::Parts context_parts_{};
    os::CpuLimit limit_;
    profile::ProcessId id_{};
    Nanos agent_origin_ = 0;
    Nanos cpu_at_start_ = 0;
    Nanos paused_cpu_ = 0; // of the samples that did not count
    profile::ProcessTotals totals_;
    absl::flat_hash_map<uint64_t, Thread> threads_;
    std::unique_ptr<NoteRecorder> notes_;
    uint64_t lost_ = 0;
    Nanos latest_ = 0;                  // of the notes
    std::optional<RawContext> context_; // of the next sample or note
    std::vector<HeldThrow> held_throws_;
};

} // namespace clrscope::capture
