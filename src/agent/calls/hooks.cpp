#include "agent/calls/hooks.h"

#include "agent/calls/hook_clock.h"
#include "agent/notes.h"

#include <sys/mman.h>

#include <cerrno>

namespace clrscope::agent::hooks {
namespace {

struct Thread {
    uint32_t epoch;
    int tid;
    bool has_ended;
    Thread* next;
    alignas(4096) ThreadCalls calls;
};

constinit std::atomic<uint32_t> g_counting{0}; // the epoch, or zero
constinit std::atomic<uint64_t> g_lost{0};
constinit HookClock g_clock;
constinit pthread_key_t g_key{};

constinit Mutex g_mutex;
constinit bool g_has_key = false;
constinit bool g_claimed = false;
constinit uint32_t g_epoch = 0;
constinit Thread* g_threads = nullptr;

void wipe(Thread& thread) {
    madvise(&thread.calls, sizeof thread.calls, MADV_DONTNEED);
}

template <class Gone> void remove_threads(const Lock&, const Gone& is_gone) {
    for (Thread** link = &g_threads; *link != nullptr;) {
        if (Thread* thread = *link; is_gone(*thread)) {
            *link = thread->next;
            munmap(thread, sizeof *thread);
        } else {
            link = &thread->next;
        }
    }
}

void thread_ending(void* own) {
    const Lock lock(g_mutex);
    auto* thread = static_cast<Thread*>(own);
    thread->has_ended = true;
    if (!g_claimed || thread->epoch != g_epoch) {
        remove_threads(lock, [&](const Thread& each) { return &each == thread; });
    }
}

Thread* add_thread(const Lock&) {
    void* start = mmap(nullptr, sizeof(Thread), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        return nullptr;
    }
    if (pthread_setspecific(g_key, start) != 0) {
        munmap(start, sizeof(Thread));
        return nullptr;
    }
    madvise(start, sizeof(Thread), MADV_NOHUGEPAGE);
    madvise(start, sizeof(Thread), MADV_DONTDUMP);
    auto* thread = static_cast<Thread*>(start);
    thread->tid = own_tid();
    thread->next = std::exchange(g_threads, thread);
    return thread;
}

// On a thread's first call in an epoch.
[[gnu::noinline]] Thread* join(Thread* thread, uint32_t epoch) {
    const int saved_errno = errno;
    {
        const Lock lock(g_mutex);
        thread = thread != nullptr ? thread : add_thread(lock);
        if (thread != nullptr) {
            wipe(*thread);
            thread->epoch = epoch;
        } else {
            ++g_lost;
        }
    }
    errno = saved_errno;
    return thread;
}

// The runtime does not load a profiler that has much thread-local storage.
Thread* own_thread() {
    return static_cast<Thread*>(pthread_getspecific(g_key));
}

} // namespace

[[gnu::noinline]] uint64_t enter(uint64_t mark) {
    const auto epoch = static_cast<uint32_t>(mark >> 32U);
    if (epoch != g_counting.load(std::memory_order_relaxed)) {
        return 0;
    }
    Thread* thread = own_thread();
    if (thread == nullptr || thread->epoch != epoch) [[unlikely]] {
        thread = join(thread, epoch);
        if (thread == nullptr) {
            return 0;
        }
    }
    return (uint64_t{epoch} << 32U) | thread->calls.enter(mark % wire::kMostHooks, g_clock.now(),
                                                          address_of(__builtin_dwarf_cfa()));
}

[[gnu::noinline]] void leave(uint64_t ticket) {
    if (ticket != 0 && ticket >> 32U == g_counting.load(std::memory_order_relaxed)) {
        const Nanos now = g_clock.now();
        if (Thread* thread = own_thread()) {
            thread->calls.leave(static_cast<uint32_t>(ticket), now);
        }
    }
}

bool claim() {
    const Lock lock(g_mutex);
    g_has_key = g_has_key || pthread_key_create(&g_key, thread_ending) == 0;
    if (!g_has_key || std::exchange(g_claimed, true)) {
        return false;
    }
    g_clock.calibrate();
    g_lost = 0;
    g_counting = ++g_epoch;
    return true;
}

void release() {
    g_counting = 0;
    const Lock lock(g_mutex);
    g_claimed = false;
    // A thread that lives on may be inside a hook, so it keeps its addresses.
    remove_threads(lock, [](Thread& thread) {
        wipe(thread);
        return thread.has_ended;
    });
}

uint64_t mark_of(uint32_t hook) {
    return (uint64_t{g_counting.load()} << 32U) | hook;
}

uint64_t cost_in_picoseconds() {
    constexpr Nanos kCalls = 1000;
    const uint64_t mark = mark_of(0);
    Nanos least = UINT64_MAX;
    for (int round = 0; round < 20; ++round) {
        const Nanos start = monotonic_now();
        for (Nanos call = 0; call < kCalls; ++call) {
            leave(enter(mark));
        }
        least = std::min(least, monotonic_now() - start);
    }
    if (Thread* thread = own_thread()) {
        const Lock lock(g_mutex);
        thread->epoch = 0;
    }
    return least * 1000 / kCalls;
}

uint64_t lost_calls() {
    return g_lost.load();
}

Nanos switch_off() {
    g_counting = 0;
    // For the hooks that are running.
    sleep_for(kMillisecond);
    return g_clock.now();
}

void read_threads(Reader& reader, bool only_ended) {
    remove_threads(Lock(g_mutex), [&](Thread& thread) {
        if (thread.epoch == g_epoch && (thread.has_ended || !only_ended)) {
            reader.read(thread.tid, thread.calls, thread.has_ended);
        }
        return thread.has_ended;
    });
}

} // namespace clrscope::agent::hooks
