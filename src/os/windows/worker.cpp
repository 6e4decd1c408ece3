// Windows cannot fork, so the worker is a thread. It is always the same one: after a crash it still
// holds the locks of the library that has crashed, and only it can take them again.

#include "os/worker.h"

#include "os/windows/system.h"
#include "support/text.h"

#include <malloc.h>

#include <condition_variable>
#include <thread>

namespace clrscope::os {
namespace {

constexpr size_t kMostCrashes = 50;
constexpr std::chrono::milliseconds kPulsePeriod(50);

struct Recovery {
    CONTEXT context;
    DWORD thread = 0; // zero between jobs
    volatile bool has_crashed = false;
} g_recovery;

LONG WINAPI on_crash(EXCEPTION_POINTERS* crash) {
    if (GetCurrentThreadId() != g_recovery.thread) {
        return EXCEPTION_CONTINUE_SEARCH;
    }
    g_recovery.has_crashed = true;
    *crash->ContextRecord = g_recovery.context;
    return EXCEPTION_CONTINUE_EXECUTION;
}

// What went wrong, or nothing. A crash returns to where the registers were taken.
[[gnu::noipa, gnu::optimize("O0")]] std::string trouble_of(const std::function<void()>& job) {
    std::string trouble;
    g_recovery.has_crashed = false;
    RtlCaptureContext(&g_recovery.context);
    try {
        if (g_recovery.has_crashed) {
            _resetstkoflw();
            trouble = "it crashed";
        } else {
            g_recovery.thread = GetCurrentThreadId();
            job();
        }
    } catch (const std::exception& error) {
        trouble = error.what();
    }
    g_recovery.thread = 0;
    return trouble;
}

class Worker {
public:
    Worker() : thread_([this] { serve(); }) { SetUnhandledExceptionFilter(on_crash); }

    // False if it has hung, now or earlier.
    bool run(const std::function<void()>& task, Nanos patience) {
        std::unique_lock lock(mutex_);
        task_ = has_hung_ ? nullptr : &task;
        changed_.notify_all();
        uint64_t beats = pulse;
        for (Nanos quiet = 0;
             !changed_.wait_for(lock, kPulsePeriod, [&] { return task_ == nullptr; });) {
            quiet = std::exchange(beats, pulse.load()) == beats
                        ? quiet + kPulsePeriod.count() * kMillisecond
                        : 0;
            if (quiet >= patience) {
                stop_for_good();
            }
        }
        return !has_hung_;
    }

    std::atomic<uint64_t> pulse;

private:
    void serve() {
        ULONG room_for_handler = 65'536;
        SetThreadStackGuarantee(&room_for_handler);
        for (std::unique_lock lock(mutex_);; task_ = nullptr, changed_.notify_all()) {
            id_ = GetCurrentThreadId();
            changed_.wait(lock, [&] { return task_ != nullptr; });
            const std::function<void()>& task = *task_;
            lock.unlock();
            task();
            lock.lock();
        }
    }

    // Not while it has the lock of a heap. It has stopped once its registers can be read.
    void stop_for_good() {
        const OwnedHandle thread(
            OpenThread(THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT, FALSE, id_));
        const std::array heaps{GetProcessHeap(), reinterpret_cast<HANDLE>(_get_heap_handle())};
        std::ranges::for_each(heaps, HeapLock);
        SuspendThread(thread.handle());
        CONTEXT context{};
        context.ContextFlags = CONTEXT_CONTROL;
        GetThreadContext(thread.handle(), &context);
        std::ranges::for_each(heaps, HeapUnlock);
        has_hung_ = true;
        task_ = nullptr;
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    const std::function<void()>* task_ = nullptr;
    bool has_hung_ = false;
    DWORD id_ = 0;
    std::thread thread_;
};

} // namespace

std::string run_guarded(const GuardedWork& work) {
    static std::mutex one_at_a_time;
    static Worker& worker = *new Worker();
    std::string trouble;
    // They are taken afterwards, as a forked worker would not see what that changes.
    std::vector<std::pair<size_t, std::string>> answers;
    const auto do_all = [&] {
        const auto prepare = [&] { return trouble_of([&] { work.prepare(worker.pulse); }); };
        trouble = prepare();
        const size_t count = trouble.empty() ? work.count : 0;
        for (size_t job = 0, crashes = 0; job < count && crashes < kMostCrashes;
             ++job, ++worker.pulse) {
            const std::string own = trouble_of([&] {
                ByteWriter answer;
                work.answer(job, answer);
                answers.emplace_back(job, text_of(answer.bytes()));
            });
            trouble = trouble.empty() ? own : trouble;
            if (g_recovery.has_crashed) {
                crashes = prepare().empty() ? crashes + 1 : kMostCrashes;
            }
        }
    };
    if (const std::lock_guard lock(one_at_a_time); !worker.run(do_all, work.patience)) {
        trouble = "it hung for " + format_time(work.patience);
    }
    for (const auto& [job, answer] : answers) {
        work.take(job, bytes_of(answer));
    }
    return trouble;
}

} // namespace clrscope::os
