#pragma once

#include "inspect/memory_watch.h"
#include "jobs/live_recording.h"
#include "serve/shown.h"
#include "serve/view.h"

namespace clrscope::serve {

// A running process: it is recorded, and its heap and threads are read when the page asks.
class Live {
public:
    Live(const ViewRequest& request, Shown& shown);

    void add_routes(Routes& routes);
    // One that is hung or has no diagnostics socket is not, but can still be read.
    bool is_recorded() const { return recording_ != nullptr; }

    // Drains the agent until `stop` is readable.
    void record_until(std::span<os::Waitable> stop);
    void finish_recording();
    // While it is held, nothing has the process stopped or forked.
    [[nodiscard]] std::unique_lock<std::mutex> hands_off() { return std::unique_lock(touching_); }

private:
    void begin_recording();
    Json status();
    void refresh();
    void look_at_stuck_threads(Recording& recording);
    void take_snapshot(bool with_values);
    void drop_snapshots();
    bool is_short_of_memory();
    void end_recording(std::string why);
    // And its id has not passed to another process.
    bool is_running() const;
    void check_running() const;

    const ViewRequest* request_;
    Shown* shown_;
    os::Process target_;
    std::mutex touching_;

    // The recorder is busy nearly all the time, so it is asked to let go.
    std::atomic<int> waiting_{0};
    std::mutex recording_mutex_;
    std::unique_ptr<jobs::LiveRecording> recording_;
    Nanos end_ = 0;
    Current<const std::string> ended_; // why, or null
    std::mutex refreshing_;
    std::set<profile::ThreadId> stuck_; // those that have been looked at
    os::MemoryRoom room_{target_};
    Nanos room_due_ = 0;
    std::optional<inspect::MemoryWatch> watch_; // from the first snapshot on
};

} // namespace clrscope::serve
