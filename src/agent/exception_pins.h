#pragma once

#include "agent/orphaned_handles.h"

namespace clrscope::agent {

// While any profiler takes callbacks for exceptions, some runtimes let a collection run between
// reading the exception's address and passing it to a filter (dotnet/runtime issue 132462). The
// filter then gets a stale address. So a collection must not move the exceptions in flight.
class ExceptionPins {
public:
    // Before any callback comes.
    void begin(clr::ProfilerInfo runtime);
    void thread_started(clr::ThreadId thread, int tid);
    void thread_ended(clr::ThreadId thread);

    // Call before the callbacks are turned on. False if that would not be safe. Calls must not
    // overlap, and the first waits for a collection to end.
    bool turn_on();
    // Call after they have been turned off.
    void turn_off();

    void runtime_suspends(bool for_collection) { for_collection_ = for_collection; }
    // The pins last until the next suspension.
    void runtime_suspended(OrphanedHandles& handles);

private:
    struct Thread {
        clr::ThreadId id;
        int tid;
    };

    void add_running_threads();
    void add(const Lock&, clr::ThreadId thread, int tid);

    clr::ProfilerInfo runtime_;
    bool is_needed_ = false;
    bool has_listed_ = false;
    std::atomic<bool> is_layout_other_{false};
    std::atomic<bool> is_on_{false};
    // A thread can be inside a callback long after they are off.
    std::atomic<bool> may_be_in_callback_{false};
    std::atomic<bool> for_collection_{false};

    Mutex mutex_;
    Vec<Thread> threads_;
    bool is_listing_ = false;
    Vec<clr::ThreadId> ended_; // meanwhile
};

} // namespace clrscope::agent
