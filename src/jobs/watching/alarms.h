#pragma once

#include "jobs/watch.h"
#include "os/process.h"
#include "store/journal.h"

namespace clrscope::jobs {

// Tells when one process meets a trigger. Each goes off again only after it was not met, and has
// rested.
class Alarms {
public:
    struct Alarm {
        Trigger trigger;
        std::string name;
        std::string cause; // a clause
    };

    Alarms(const WatchRequest& request, const os::Process& target);

    // About once a second, and before each cut.
    std::vector<Alarm> check(store::Journal& journal);
    void after_cut() { seen_collections_ = 0; }
    void after_session() {
        after_cut();
        counts_.clear();
    }

private:
    struct State {
        Trigger trigger;
        bool is_armed = true;
        Nanos rested = 0;
    };

    uint64_t cpu_percent(const profile::Profile& profile);
    Nanos longest_pause(const profile::Profile& profile);
    Nanos starved_time(store::Journal& journal);

    const os::Process* target_;
    Nanos cooldown_;
    std::vector<State> states_;
    std::deque<profile::ProcessTotals> counts_;
    size_t seen_collections_ = 0;
    Nanos starvation_due_ = 0;
    Nanos starved_ = 0;
};

} // namespace clrscope::jobs
