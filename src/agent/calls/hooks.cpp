#include "agent/calls/hooks.h"

#include "agent/calls/hook_clock.h"
#include "agent/calls/stack_guard.h"
#include "agent/notes.h"
#include "agent/thread_stacks.h"
#include "base/page_size.h"
#include "base/system.h"
#include "clr/hooked_body.h"

#include <sys/mman.h>

namespace clrscope::agent::hooks {
namespace {

struct Thread {
    uint32_t epoch;
    int tid;
    bool has_ended;
    Thread* next;
    StackGuard guard;
    uint32_t usable_hooks; // the first so many have memory in `calls`
    Nanos waits_until;     // for a hook to go; zero while it does not
    alignas(kLargestPage) ThreadCalls calls;
};

constinit std::atomic<uint32_t> g_counting{0}; // the epoch, or zero
constinit std::atomic<uint64_t> g_lost{0};
constinit HookClock g_clock;
constinit ThreadSlot g_key{};

constinit std::array<std::atomic<State>, wire::kMostHooks> g_states{};
constinit std::atomic<int> g_going{0};
constinit std::atomic<bool> g_has_inliners{false};

constinit Mutex g_mutex;
constinit const Sampler* g_sampler = nullptr;
constinit bool g_has_key = false;
constinit bool g_claimed = false;
constinit uint32_t g_epoch = 0;
constinit Thread* g_threads = nullptr;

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
    if (has_lost_own_threads()) {
        return;
    }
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
    if (!g_key.set(start)) {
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

[[gnu::noinline]] bool make_room(Thread& thread, uint32_t hooks) {
    const SavedError saved;
    const bool has_room = commit_pages(&thread.calls, ThreadCalls::size_for(hooks));
    thread.usable_hooks = has_room ? hooks : thread.usable_hooks;
    g_lost += has_room ? 0 : 1;
    return has_room;
}

// On a thread's first call in an epoch.
[[gnu::noinline]] Thread* join(Thread* thread, uint32_t epoch) {
    const SavedError saved;
    {
        const Lock lock(g_mutex);
        thread = thread != nullptr ? thread : add_thread(lock);
        if (thread == nullptr) {
            ++g_lost;
            return nullptr;
        }
        zero_pages(&thread->calls, sizeof thread->calls);
        if (!make_room(*thread, 0)) {
            return nullptr;
        }
        thread->epoch = epoch;
        thread->guard = StackGuard(end_of_own_stack(thread->tid));
        thread->waits_until = 0;
    }
    return thread;
}

Thread* own_thread() {
    return static_cast<Thread*>(g_key.get());
}

void send_away(const Lock&, uint32_t hook) {
    State counting = State::Counting;
    g_going += g_states[hook].compare_exchange_strong(counting, State::MustGo) ? 1 : 0;
}

[[gnu::noinline]] uint64_t wait_for_original(Thread& thread, uint32_t hook) {
    constexpr Nanos kLongestWait = 10 * kSecond;
    const SavedError saved;
    if (g_states[hook] == State::Counting) {
        const Lock lock(g_mutex);
        if (g_claimed && thread.epoch == g_epoch) {
            thread.calls.for_each_recursive([&](uint32_t each) { send_away(lock, each); });
            send_away(lock, hook);
            wake_session(*g_sampler);
        }
    }
    const Nanos now = monotonic_now();
    const bool must_go = g_states[hook] == State::MustGo;
    thread.waits_until = !must_go                  ? 0
                         : thread.waits_until != 0 ? thread.waits_until
                                                   : now + kLongestWait;
    const bool waits = now < thread.waits_until;
    if (waits) {
        give_way();
    }
    return waits ? clr::HookedBody::kTryAgain : 0;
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
    const uint32_t hook = mark % wire::kMostHooks;
    if (kIsWindows && hook >= thread->usable_hooks && !make_room(*thread, hook + 1)) {
        return 0;
    }
    const Address stack_pointer = address_of(__builtin_dwarf_cfa());
    const Address outermost = thread->calls.start_of_recursion(hook, StackGuard::kFewestFrames);
    const auto depth = outermost != 0 ? thread->guard.of_recursion(outermost, stack_pointer)
                                      : StackGuard::Depth::Shallow;
    if (depth == StackGuard::Depth::TooDeep || thread->waits_until != 0 ||
        (thread->guard.has_descended(stack_pointer) && g_has_inliners)) [[unlikely]] {
        return wait_for_original(*thread, hook);
    }
    if (g_states[hook].load(std::memory_order_relaxed) != State::Counting) [[unlikely]] {
        return 0;
    }
    if (depth == StackGuard::Depth::Deep && (mark & clr::HookedBody::kKeepsTailCalls) != 0) {
        thread->calls.count_untimed(hook);
        return 0;
    }
    return (uint64_t{epoch} << 32U) | thread->calls.enter(hook, g_clock.now(), stack_pointer);
}

[[gnu::noinline]] void leave(uint64_t ticket) {
    if (ticket != 0 && ticket >> 32U == g_counting.load(std::memory_order_relaxed)) {
        const Nanos now = g_clock.now();
        if (Thread* thread = own_thread()) {
            thread->calls.leave(static_cast<uint32_t>(ticket), now);
        }
    }
}

bool claim(const Sampler& sampler) {
    const Lock lock(g_mutex);
    g_has_key = g_has_key || g_key.create(thread_ending);
    if (!g_has_key || std::exchange(g_claimed, true)) {
        return false;
    }
    g_clock.calibrate();
    g_sampler = &sampler;
    std::ranges::for_each(g_states, [](std::atomic<State>& state) { state = State::Counting; });
    g_going = 0;
    g_has_inliners = false;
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
        discard_pages(&thread.calls, sizeof thread.calls);
        return thread.has_ended;
    });
}

uint64_t mark_of(uint32_t hook) {
    return (uint64_t{g_counting.load()} << 32U) | hook;
}

void note_inliner() {
    g_has_inliners = true;
}

bool must_any_go() {
    return g_going > 0;
}

State state_of(uint32_t hook) {
    return g_states[hook];
}

void set_gone(uint32_t hook) {
    g_going -= g_states[hook].exchange(State::Gone) == State::MustGo ? 1 : 0;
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

Nanos now() {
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
