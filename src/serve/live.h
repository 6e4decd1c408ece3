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
    Json about();

    // Drains the agent until `stop` is readable.
    void record_until(os::Waitable& stop);
    void finish_recording();
    // While it is held, nothing has the process stopped or forked.
    [[nodiscard]] std::unique_lock<std::mutex> hands_off() { return std::unique_lock(touching_); }

private:
    void refresh();
    void take_snapshot(bool with_values);
    void drop_snapshots();
    bool is_short_of_memory();
    void end_recording(std::string why);
    // Its id, which must not have passed to another process.
    std::string same_process() const;

    const ViewRequest* request_;
    Shown* shown_;
    os::Process target_;
    std::mutex touching_;

    // The recorder is busy nearly all the time, so it is asked to let go.
    std::atomic<int> waiting_{0};
    std::mutex recording_mutex_;
    jobs::LiveRecording recording_;
    Nanos end_;
    Current<const std::string> ended_; // why, or null
    std::mutex refreshing_;
    os::MemoryRoom room_{target_};
    Nanos room_due_ = 0;
    std::optional<inspect::MemoryWatch> watch_; // from the first snapshot on
};

} // namespace clrscope::serve
