#pragma once

#include "jobs/watching/archive.h"
#include "jobs/watching/trigger_actions.h"

namespace clrscope::jobs {

// Records one process, on a thread of its own, until it ends or `stop` can be read.
class Watched {
public:
    Watched(const WatchRequest& request, Archive& archive, const Fd& stop, os::Process target);

    bool is_done() const { return is_done_; }

private:
    void work();
    bool try_session(TriggerActions& actions);
    void record(const std::filesystem::path& path, TriggerActions& actions);
    bool waits_for_stop(Nanos time) const;

    const WatchRequest* request_;
    Archive* archive_;
    const Fd* stop_;
    os::Process target_;
    std::string name_;
    profile::Labels labels_;
    Alarms alarms_;
    std::filesystem::path left_; // a journal that is not closed yet
    std::string problem_;
    bool is_announced_ = false;
    std::atomic<bool> is_done_ = false;
    std::jthread thread_;
};

profile::Labels labels_for(const os::Process& target, const WatchRequest& request);

} // namespace clrscope::jobs
