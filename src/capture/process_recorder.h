#pragma once

#include "capture/cpu_limit.h"
#include "capture/stack_namer.h"

namespace clrscope::capture {

struct Sampling {
    bool cpu = true;
    bool wall = false;
    uint32_t rate = 250;
};

// Of all processes of a recording.
struct Tally {
    uint64_t stacks = 0;
    uint64_t truncated = 0;
    uint64_t lost = 0;
};

// Puts what one agent sends, from its Started message on, into the recording.
class ProcessRecorder {
public:
    struct Shared {
        RecordingBuilder* builder;
        symbols::SymbolStore* symbols;
        Tally* tally;
        Sampling sampling;
        Nanos origin; // of the recording's times, on our monotonic clock
    };

    // `process` lacks what `started` tells.
    ProcessRecorder(const Shared& shared, const Target& target, FileRoot root,
                    profile::Process process, ByteReader& started);

    void handle(wire::Type type, ByteReader& fields);

private:
    struct Thread {
        profile::Thread row;
        std::optional<profile::ThreadId> id; // once it has a sample
        profile::StackId running = profile::StackId::Empty;
        profile::StackId blocked = profile::StackId::Empty;
    };

    Nanos local_time(Nanos agent_time) const {
        return elapsed(agent_origin_, agent_time + kTimeBias);
    }
    void on_status(ByteReader& fields);
    void on_thread(ByteReader& fields);
    void on_stack(ByteReader& fields);
    void on_wall(ByteReader& fields);
    profile::ThreadId id_of(Thread& thread);

    // Keeps the origin positive where the target's clock is behind ours.
    static constexpr Nanos kTimeBias = Nanos{1} << 62U;

    RecordingBuilder* builder_;
    Tally* tally_;
    Sampling sampling_;
    StackNamer stacks_;
    CpuLimit limit_;
    profile::ProcessId id_{};
    Nanos agent_origin_ = 0;
    Nanos cpu_at_start_ = 0;
    profile::ProcessTotals totals_;
    absl::flat_hash_map<uint64_t, Thread> threads_;
};

} // namespace clrscope::capture
