#include "agent/managed_threads.h"

namespace clrscope::agent {
namespace {

// A thread that is named and never started may never be reported as ended.
constexpr size_t kMostEntries = 24'000;

} // namespace

ManagedThreads::Entry ManagedThreads::entry_of(clr::ThreadId thread) {
    const Entry* known = by_thread_.find(thread);
    return known != nullptr ? *known : Entry{};
}

void ManagedThreads::store(clr::ThreadId thread, const Entry& entry) {
    if (by_thread_.size() >= kMostEntries) {
        by_thread_.clear();
        by_tid_.clear();
    }
    by_thread_.put(thread, entry);
    by_tid_.put(static_cast<uint64_t>(entry.tid), thread);
}

void ManagedThreads::started(clr::ThreadId thread, int tid) {
    const Lock lock(mutex_);
    Entry entry = entry_of(thread);
    entry.tid = tid;
    store(thread, entry);
}

int ManagedThreads::renamed(clr::ThreadId thread, int tid_if_known, std::u16string_view name) {
    const Lock lock(mutex_);
    Entry entry = entry_of(thread);
    entry.tid = entry.tid != 0 ? entry.tid : tid_if_known;
    entry.name.clear();
    entry.name.append_utf16(name);
    store(thread, entry);
    return entry.tid;
}

int ManagedThreads::ended(clr::ThreadId thread) {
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

ThreadName ManagedThreads::name_of(int tid) {
    const Lock lock(mutex_);
    const clr::ThreadId* thread = by_tid_.find(static_cast<uint64_t>(tid));
    return thread != nullptr ? entry_of(*thread).name : ThreadName{};
}

} // namespace clrscope::agent
