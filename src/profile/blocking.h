#pragma once

#include "clr/bcl/blocking.h"
#include "profile/category.h"

#include <unordered_map>

namespace clrscope::profile {

using clr::bcl::Blocker;

constexpr std::array<std::string_view, 12> kBlockerNames{
    "Monitor",     "Lock",         "ReaderWriterLockSlim", "SemaphoreSlim", "Task.Wait",
    "wait handle", "Monitor.Wait", "Thread.Join",          "I/O",           "sleep",
    "idle",        "native wait"};
// As JSON has them.
constexpr std::array<std::string_view, kBlockerNames.size()> kBlockerKeys{
    "monitor",      "lock", "reader_writer_lock",
    "semaphore",    "task", "handle",
    "monitor_wait", "join", "io",
    "sleep",        "idle", "native"};

constexpr bool is_lock(Blocker blocker) {
    return blocker <= Blocker::ReaderWriterLock;
}
// Those of the metric `locks`.
constexpr bool is_synchronisation(Blocker blocker) {
    return blocker <= Blocker::Join;
}

// Reads what stacks wait for from their innermost frames.
class Blocking {
public:
    struct Verdict {
        Blocker blocker = Blocker::Io;
        size_t plumbing = 0; // frames at the leaf that only carry the wait out
        size_t of_lock = 0;  // those of them that take a lock
        Frame waiter;        // the innermost of the user's code, or else the one above the plumbing
        size_t user_frames = 0; // of its projects and packages
        bool has_own_frame = false;
        bool is_in_runtime = false; // all the plumbing is native, and the runtime is part of it
        Category category = Category::Native; // if it is running
    };

    explicit Blocking(const Profile& profile) : profile_(&profile) {}

    const Verdict& of(StackId stack);

private:
    const Profile* profile_;
    std::unordered_map<StackId, Verdict> known_;
};

// The stack without its innermost frames, but with at least one.
StackId without_frames(Profile& profile, StackId stack, size_t count);

} // namespace clrscope::profile
