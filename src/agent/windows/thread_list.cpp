#include "agent/system/thread_list.h"

#include "agent/system/own_thread.h"
#include "agent/windows/loader_news.h"
#include "base/windows/queries.h"

namespace clrscope::agent {

namespace {

// Never destroyed: threads come and go while the process exits.
union KnownThreads {
    constexpr KnownThreads() : ids() {}
    ~KnownThreads() {}

    Vec<int> ids; // in order
};

constinit Mutex g_mutex;
constinit KnownThreads g_known;
constinit std::atomic<int> g_first_thread{0};
// Looked up beforehand, since that takes the loader's lock.
constinit std::atomic<NameReader*> g_name_reader{nullptr};

void add_id(int tid) {
    const Lock lock(g_mutex);
    const int* place = std::ranges::lower_bound(g_known.ids, tid);
    if (place == g_known.ids.end() || *place != tid) {
        g_known.ids.insert(static_cast<size_t>(place - g_known.ids.begin()), tid);
    }
}

void remove_id(int tid) {
    const Lock lock(g_mutex);
    if (const int* place = std::ranges::find(g_known.ids, tid); place != g_known.ids.end()) {
        g_known.ids.erase(static_cast<size_t>(place - g_known.ids.begin()));
    }
}

bool add_ids_from_system() {
    std::pair<uint64_t, int> oldest{UINT64_MAX, 0};
    const bool is_listed = for_each_thread_of(GetCurrentProcessId(), [&](int tid) {
        add_id(tid);
        const OwnedHandle thread(OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid));
        if (const uint64_t start = Times::of_thread(thread.handle()).start; start != 0) {
            oldest = std::min(oldest, std::pair(start, tid));
        }
    });
    g_first_thread = oldest.second;
    return is_listed;
}

ThreadName name_of(HANDLE thread) {
    const SavedError saved;
    ThreadName name;
    append_thread_name(g_name_reader, thread, name);
    return name;
}

} // namespace

OwnedHandle start_thread(unsigned long (*run)(void*), void* argument) {
    OwnedHandle thread(CreateThread(nullptr, kOwnStackSize, run, argument,
                                    CREATE_SUSPENDED | STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr));
    if (thread) {
        std::array<wchar_t, 32> name{};
        std::ranges::copy(std::string_view(kOwnThreadName), name.begin());
        if (auto* set = from_kernel_base<HRESULT(HANDLE, const wchar_t*)>("SetThreadDescription")) {
            set(thread.handle(), name.data());
        }
        ResumeThread(thread.handle());
    }
    return thread;
}

void wait_for_thread(const OwnedHandle& thread) {
    WaitForSingleObject(thread.handle(), INFINITE);
}

void note_thread_start() {
    add_id(own_tid());
}

void note_thread_end() {
    remove_id(own_tid());
}

// A thread can end unannounced, and its id can have gone to another process.
ThreadHandle ThreadHandle::open(int tid) {
    const SavedError saved;
    OwnedHandle thread(OpenThread(THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT |
                                      THREAD_QUERY_INFORMATION | SYNCHRONIZE,
                                  FALSE, tid));
    if (!thread || GetProcessIdOfThread(thread.handle()) != GetCurrentProcessId()) {
        remove_id(tid);
        return {tid};
    }
    const ThreadHandle opened{tid, thread.handle(),
                              name_of(thread.handle()).view() == kOwnThreadName};
    thread.release();
    return opened;
}

void ThreadHandle::close() const {
    if (handle != nullptr) {
        CloseHandle(handle);
    }
}

bool ThreadHandle::has_exited() const {
    return handle == nullptr || WaitForSingleObject(handle, 0) != WAIT_TIMEOUT;
}

ThreadName ThreadHandle::name() const {
    ThreadName name = name_of(handle);
    return name.empty() && tid == g_first_thread ? name.append("main") : name;
}

ThreadName ThreadHandle::own_name() {
    return name_of(GetCurrentThread());
}

ThreadList::ThreadList() : is_complete_(add_ids_from_system()) {
    g_name_reader = find_name_reader();
}

size_t ThreadList::count() const {
    const Lock lock(g_mutex);
    return g_known.ids.size();
}

void ThreadList::copy() {
    const Lock lock(g_mutex);
    copy_.clear();
    copy_.append(g_known.ids);
}

} // namespace clrscope::agent
