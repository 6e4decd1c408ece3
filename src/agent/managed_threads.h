#pragma once

#include "base/key_map.h"
#include "base/sync.h"
#include "clr/profiler_info.h"

namespace clrscope::agent {

using ThreadName = ShortText<127>;

// The names that managed threads have been given since the agent was loaded. The kernel keeps
// only 15 bytes of a name, and none for the first thread.
class ManagedThreads {
public:
    void started(clr::ThreadId thread, int tid) {
        const Lock lock(mutex_);
        Entry entry = entry_of(thread);
        entry.tid = tid;
        store(thread, entry);
    }

    // Both return the thread's OS id, or zero if it has none yet.
    int renamed(clr::ThreadId thread, int tid_if_known, std::u16string_view name) {
        const Lock lock(mutex_);
        Entry entry = entry_of(thread);
        entry.tid = entry.tid != 0 ? entry.tid : tid_if_known;
        entry.name.clear();
        entry.name.append_utf16(name);
        store(thread, entry);
        return entry.tid;
    }

    int ended(clr::ThreadId thread) {
        const Lock lock(mutex_);
        const int tid = entry_of(thread).tid;
        by_thread_.erase(thread);
        const clr::ThreadId* holder = by_tid_.find(static_cast<uint64_t>(tid));
        if (holder == nullptr || *holder != thread) {
            return 0; // the OS id has gone to a newer thread
        }
        by_tid_.erase(static_cast<uint64_t>(tid));
        return tid;
    }

    bool knows(int tid) {
        const Lock lock(mutex_);
        return by_tid_.find(static_cast<uint64_t>(tid)) != nullptr;
    }

    ThreadName name_of(int tid) {
        const Lock lock(mutex_);
        const clr::ThreadId* thread = by_tid_.find(static_cast<uint64_t>(tid));
        return thread != nullptr ? entry_of(*thread).name : ThreadName{};
    }

private:
    // A thread that is named and never started may never be reported as ended.
    static constexpr size_t kMostEntries = 24'000;

    struct Entry {
        int tid = 0;
        ThreadName name;
    };

    Entry entry_of(clr::ThreadId thread) {
        const Entry* known = by_thread_.find(thread);
        return known != nullptr ? *known : Entry{};
    }

    void store(clr::ThreadId thread, const Entry& entry) {
        if (by_thread_.size() >= kMostEntries) {
            by_thread_.clear();
            by_tid_.clear();
        }
        by_thread_.put(thread, entry);
        by_tid_.put(static_cast<uint64_t>(entry.tid), thread);
    }

    Mutex mutex_;
    KeyMap<Entry> by_thread_;
    KeyMap<clr::ThreadId> by_tid_;
};

} // namespace clrscope::agent
