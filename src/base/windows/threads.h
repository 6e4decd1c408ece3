#pragma once

// As in ../linux/threads.h.

#include "base/clock.h"

#include <atomic>

namespace clrscope {

void sleep_for(Nanos time);
void give_way();
void wait_at(std::atomic<uint32_t>& word, uint32_t seen, Nanos limit);
void wake_all_at(std::atomic<uint32_t>& word);

class Mutex {
public:
    void lock();
    bool try_lock();
    void unlock();

private:
    void* lock_ = nullptr; // an SRWLOCK
};

using ThreadKey = uint32_t;
ThreadKey own_thread_key();

class ThreadSlot {
public:
    bool create(void (*at_exit)(void*) = nullptr);
    void* get() const;
    bool set(void* word) const;

private:
    uint32_t index_ = 0;
};

class SavedError {
public:
    SavedError();
    SavedError(const SavedError&) = delete;
    SavedError& operator=(const SavedError&) = delete;
    ~SavedError();

private:
    uint32_t number_;
};

} // namespace clrscope
