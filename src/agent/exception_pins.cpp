#include "agent/exception_pins.h"

#include "base/processor.h"
#include "base/system.h"

namespace clrscope::agent {

namespace {

// In the runtime's record of a thread. Single-file programs have no data descriptor that tells.
constexpr size_t kState = 0;
constexpr size_t kOsId = kIsWindows ? 304 : (kIsArm64 ? 336 : 296);
constexpr size_t kExceptionInfo = kOsId + 56;
constexpr uint32_t kDeadState = 0x800;
// In that of an exception, which lies on its thread's stack.
constexpr size_t kThrownHandle = 8;

template <class T = Address> T value_at(Address place) {
    return *pointer_to<T>(place);
}

// Zero if there is none.
Address exception_in_flight(clr::ThreadId thread, int tid) {
    const bool has_stack = value_at<int>(thread + kOsId) == tid &&
                           (value_at<uint32_t>(thread + kState) & kDeadState) == 0;
    const Address info = has_stack ? value_at(thread + kExceptionInfo) : 0;
    const Address handle = info != 0 ? value_at(info + kThrownHandle) : 0;
    return handle != 0 ? value_at(handle) : 0;
}

} // namespace

void ExceptionPins::begin(clr::ProfilerInfo runtime) {
    runtime_ = runtime;
    is_needed_ = runtime.traits().filters_lose_moved_exceptions;
}

void ExceptionPins::add_running_threads() {
    {
        const Lock lock(mutex_);
        is_listing_ = true;
    }
    Vec<clr::ThreadId> running;
    runtime_.threads(running);
    const Lock lock(mutex_);
    for (const clr::ThreadId thread : running) {
        if (std::ranges::count(ended_, thread) == 0) {
            add(lock, thread, runtime_.os_thread_id(thread));
        }
    }
    is_listing_ = false;
    Vec<clr::ThreadId>().swap(ended_);
}

void ExceptionPins::thread_started(clr::ThreadId thread, int tid) {
    if (is_needed_) {
        add(Lock(mutex_), thread, tid);
    }
}

void ExceptionPins::add(const Lock&, clr::ThreadId thread, int tid) {
    if (tid == 0 || std::ranges::count(threads_, thread, &Thread::id) != 0) {
        return;
    }
    if (value_at<int>(thread + kOsId) == tid) {
        threads_.push({thread, tid});
    } else {
        is_layout_other_ = is_layout_other_ || threads_.empty();
    }
}

void ExceptionPins::thread_ended(clr::ThreadId thread) {
    const Lock lock(mutex_);
    if (const auto* found = std::ranges::find(threads_, thread, &Thread::id);
        found != threads_.end()) {
        threads_.erase(static_cast<size_t>(found - threads_.begin()));
    }
    if (is_listing_) {
        ended_.push(thread);
    }
}

bool ExceptionPins::turn_on() {
    if (is_needed_ && !std::exchange(has_listed_, true)) {
        add_running_threads();
    }
    is_on_ = is_needed_ && !is_layout_other_;
    return !is_layout_other_;
}

void ExceptionPins::turn_off() {
    if (is_on_) {
        may_be_in_callback_ = true;
        is_on_ = false;
    }
}

void ExceptionPins::runtime_suspended(OrphanedHandles& handles) {
    if (!for_collection_ || (!is_on_ && !may_be_in_callback_.exchange(false))) {
        return;
    }
    const Lock lock(mutex_);
    for (const auto& [thread, tid] : threads_) {
        if (const Address exception = exception_in_flight(thread, tid); exception != 0) {
            may_be_in_callback_ = true;
            if (const clr::Handle pin = runtime_.pinning_handle(exception); pin != 0) {
                handles.adopt(pin);
            }
        }
    }
}

} // namespace clrscope::agent
