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
    void started(clr::ThreadId thread, int tid);
    // Both return the thread's OS id, or zero if it has none yet.
    int renamed(clr::ThreadId thread, int tid_if_known, std::u16string_view name);
    int ended(clr::ThreadId thread);

    ThreadName name_of(int tid);

private:
    struct Entry {
        int tid = 0;
        ThreadName name;
    };

    Entry entry_of(clr::ThreadId thread);
    void store(clr::ThreadId thread, const Entry& entry);

    Mutex mutex_;
    KeyMap<Entry> by_thread_;
    KeyMap<clr::ThreadId> by_tid_;
};

} // namespace clrscope::agent
