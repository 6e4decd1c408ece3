#pragma once

#include "jobs/watching/alarms.h"
#include "os/child.h"
#include "store/window.h"

namespace clrscope::jobs {

// Does what one process's alarms ask for.
class TriggerActions {
public:
    TriggerActions(const WatchRequest& request, const store::Layout& layout,
                   const os::Process& target, profile::Labels labels)
        : request_(&request), layout_(&layout), target_(&target), labels_(std::move(labels)) {}
    TriggerActions(const TriggerActions&) = delete;
    TriggerActions& operator=(const TriggerActions&) = delete;
    // Writes the recordings that are still due, and waits for a snapshot under way.
    ~TriggerActions();

    void raise(const Alarms::Alarm& alarm);
    // About once a second.
    void work();

private:
    struct Wanted {
        std::string path;
        Nanos time; // a Unix time
    };

    void keep(const Wanted& wanted) const;
    void start_snapshot();
    void end_snapshot(bool waits);

    const WatchRequest* request_;
    const store::Layout* layout_;
    const os::Process* target_;
    profile::Labels labels_;
    std::deque<Wanted> recordings_;
    std::deque<Wanted> snapshots_;
    std::optional<os::BackgroundChild> child_;
};

} // namespace clrscope::jobs
