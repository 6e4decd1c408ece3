#pragma once

#include "capture/note.h"

namespace clrscope::capture {

// Pairs the starts and ends of one process's waits.
class WaitRecorder {
public:
    explicit WaitRecorder(const ProcessContext& context) : context_(context) {}

    void on_wait(const Note& note, ByteReader& fields);
    void thread_ended(profile::ThreadId thread, Nanos now);
    void finish(Nanos now);
    // As `finish` would write them.
    std::vector<profile::Wait> open_waits(Nanos now) const;

private:
    struct Open {
        profile::Wait wait;
        profile::StackId physical = profile::StackId::Empty;
        // A wait for a lock is made of waits for a handle. When System.Threading.Lock gives up,
        // the end of the last is all that tells.
        std::optional<Nanos> woken;
    };

    static profile::Wait ended(const Open& open, Nanos time, profile::WaitEnd end);
    bool is_part_of(const Open& open, const Note& note, profile::StackId stack);
    void close(profile::ThreadId thread, Nanos time, profile::WaitEnd end);

    ProcessContext context_;
    absl::flat_hash_map<profile::ThreadId, Open> open_;
    absl::flat_hash_map<profile::StackId, bool> in_lock_;
};

} // namespace clrscope::capture
