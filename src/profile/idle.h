#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// Tells the waits that keep no work waiting: those of threads and loops that are none of the
// program's code and serve no request, and that of a Main which waits for its host or its own task.
class Idleness {
public:
    explicit Idleness(const Profile& profile) : profile_(&profile) {}

    // Of a stack that is blocked or awaits.
    bool of(StackId stack);

private:
    const Profile* profile_;
    std::unordered_map<StackId, bool> known_;
};

// The same analysis of wall time without the blocked time of idle threads.
Analysis without_idle_time(const Analysis& analysis);

} // namespace clrscope::profile
