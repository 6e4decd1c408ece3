#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// The selected waits of one line, for one kind of thing.
struct WaitSite {
    struct Holder {
        ThreadId thread{};
        Nanos time = 0; // for which it kept threads waiting here, over all of them
    };
    // What holders were doing meanwhile, by their wall samples.
    struct Activity {
        Site site;
        std::optional<Blocker> blocker; // nothing while running
        Nanos time = 0;
        StackId stack = StackId::Empty; // the heaviest
    };

    Site site;
    Blocker blocker = Blocker::Monitor;
    Nanos total = 0;
    Nanos sampled = 0;  // the part of that known from wall samples alone
    uint64_t count = 0; // of those that were timed
    Nanos longest = 0;
    bool is_idle = true; // see Idleness
    // Heaviest first.
    std::vector<Holder> holders;
    std::vector<Activity> activities;
};

// Heaviest first, but the idle ones last.
std::vector<WaitSite> wait_sites(const Analysis& analysis);

// "running in Shop.Cart.Add (Cart.cs:12)"
std::string describe(const Profile& profile, const WaitSite::Activity& activity);
// "'worker' (1234)"
std::string describe(const Thread& thread);

// Threads that at the end wait for each other's locks, each for that of the next.
std::vector<std::vector<const Waited*>> deadlocks(const Analysis& analysis);

// For each thread that has waited for one lock from the start of its recording to the end, the
// first part of that wait. The runtime has told no owner of such a lock.
std::vector<const Waited*> unending_waits(const Analysis& analysis);

} // namespace clrscope::profile
