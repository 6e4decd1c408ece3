#pragma once

#include "os/limits.h"

#include <functional>
#include <mutex>
#include <thread>

namespace clrscope::inspect {

// What is always left to the process. Between two looks a few busy threads cannot take more.
constexpr uint64_t kMemoryReserve = 48'000'000;

// What the copy takes as it starts.
uint64_t cost_of_fork(const os::Process& target);
// Why there is no memory for a fork, as a clause. Empty if there is.
std::string lack_of_room_to_fork(const os::Process& target, const os::MemoryRoom& room);

// Keeps clrscope from running a live process out of memory. While a forked copy lives, each page
// that the process writes is doubled; and clrscope may share the process's limit. When room runs
// short the copy is ended, and if that is not enough, clrscope gives up.
class MemoryWatch {
public:
    // Giving up ends clrscope, unless there is `free_memory`: then that is called, and long steps
    // fail for as long as room is short.
    explicit MemoryWatch(const os::Process& target, std::function<void()> free_memory = nullptr);

    const os::MemoryRoom& room() const { return room_; }
    // It is told at each look what the copy may still take, and must end the copy at zero. Null
    // when there is no copy.
    void guard_copy(std::function<void(uint64_t)> allow);

private:
    // Returns the room that it saw.
    uint64_t look();

    os::MemoryRoom room_;
    std::function<void()> free_memory_;
    std::mutex mutex_;
    std::function<void(uint64_t)> allow_;
    std::jthread thread_;
};

} // namespace clrscope::inspect
