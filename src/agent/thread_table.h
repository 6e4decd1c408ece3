#pragma once

#include "agent/managed_threads.h"
#include "agent/own_process.h"
#include "agent/system/cpu_timers.h"
#include "base/pages.h"
#include "base/patterns.h"

namespace clrscope::agent {

// The threads that one session samples. Managed threads add themselves as they start; others are
// listed by the system. Only the session's thread removes any, so it may read entries without the
// lock.
class ThreadTable {
public:
    struct Entry {
        uint32_t index = 0; // here and in the sampler
        int tid = 0;
        uint64_t serial = 0; // the client's name for it: OS ids are reused
        ThreadHandle handle = {};
    };

    ThreadTable(CpuTimers& timers, ManagedThreads& names);
    ~ThreadTable();
    explicit operator bool() const { return slots_ && tasks_; }

    // From any thread.
    void thread_started(int tid);
    void thread_renamed(int tid);
    void thread_ending(int tid);

    // Adds new threads, lists those that have exited, and reviews the timers of the others.
    void refresh(Nanos now, Vec<Entry>& exited);
    // True if the client had been told of the thread.
    bool remove(const Entry& thread);
    void list(Vec<Entry>& out);
    // Stops every timer, and takes no more threads.
    void close();

    // Adds the thread if it is new.
    std::optional<Entry> entry_of(int tid);
    Entry at(uint32_t index) const { return (*slots_)[index].entry; }
    uint64_t skipped() const { return skipped_.load() + timers_->gaps().without_timer; }
    // By the name that it was last announced with.
    bool matches(uint32_t index, const Patterns& patterns);
    // Sends the thread's name if the client lacks it. False for a thread of the agent.
    bool announce(uint32_t index, Nanos now, ByteWriter& out);

private:
    struct Slot {
        Entry entry;
        bool ending = false;
        bool has_managed_name = false;
        bool name_sent = false;
        bool ever_sent = false;
        uint64_t seen_in_scan = 0;
        Nanos name_due = 0;
        ThreadName name;
    };

    Slot* find(const Lock&, int tid);
    Slot* add(const Lock&, int tid);
    void take_managed_name(const Lock&, Slot& slot);
    void scan();

    CpuTimers* timers_;
    ManagedThreads* names_;
    ThreadList tasks_;
    int own_tid_ = own_tid();
    Mutex mutex_;
    Pages<std::array<Slot, kMostThreads>> slots_;
    KeyMap<uint32_t> by_tid_;
    Vec<uint32_t> free_;
    uint32_t used_ = 0;
    uint64_t serial_ = 0;
    uint64_t scans_ = 0;
    Nanos scan_due_ = 0;
    bool closed_ = false;
    std::atomic<uint64_t> skipped_{0};
};

} // namespace clrscope::agent
