#include "base/windows/threads.h"

#include "base/windows/api.h"
#include "base/windows/handle.h"

namespace clrscope {

namespace {

DWORD in_milliseconds(Nanos time) {
    return static_cast<DWORD>((time + kMillisecond - 1) / kMillisecond);
}

} // namespace

OwnedHandle::~OwnedHandle() {
    if (*this) {
        CloseHandle(handle());
    }
}

Timer::Timer() {
    constexpr DWORD kHighResolution = 2;
    for (const DWORD flags : {kHighResolution, DWORD{0}}) {
        if (!timer_) {
            timer_ = OwnedHandle(CreateWaitableTimerExW(nullptr, nullptr, flags, TIMER_ALL_ACCESS));
        }
    }
}

void* Timer::start(Nanos time) const {
    // From now, in units of 100 ns.
    LARGE_INTEGER due{};
    due.QuadPart = -static_cast<int64_t>(time / 100) - 1;
    SetWaitableTimer(timer_.handle(), &due, 0, nullptr, nullptr, FALSE);
    return timer_.handle();
}

void sleep_for(Nanos time) {
    if (const Timer timer; timer) {
        WaitForSingleObject(timer.start(time), in_milliseconds(time + kSecond));
    } else {
        Sleep(in_milliseconds(time));
    }
}

void give_way() {
    SwitchToThread();
}

void wait_at(std::atomic<uint32_t>& word, uint32_t seen, Nanos limit) {
    WaitOnAddress(&word, &seen, sizeof seen, in_milliseconds(limit));
}

void wake_all_at(std::atomic<uint32_t>& word) {
    WakeByAddressAll(&word);
}

void Mutex::lock() {
    AcquireSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&lock_));
}

bool Mutex::try_lock() {
    return TryAcquireSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&lock_)) != 0;
}

void Mutex::unlock() {
    ReleaseSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&lock_));
}

ThreadKey own_thread_key() {
    return GetCurrentThreadId();
}

// Unlike thread-local storage, that of fibers tells of a thread's end.
bool ThreadSlot::create(void (*at_exit)(void*)) {
    index_ = FlsAlloc(at_exit);
    return index_ != FLS_OUT_OF_INDEXES;
}

void* ThreadSlot::get() const {
    const SavedError saved;
    return FlsGetValue(index_);
}

bool ThreadSlot::set(void* word) const {
    const SavedError saved;
    return FlsSetValue(index_, word) != 0;
}

SavedError::SavedError() : number_(GetLastError()) {}

SavedError::~SavedError() {
    SetLastError(number_);
}

} // namespace clrscope
