#pragma once

#include "capture/target.h"

#include <functional>
#include <mutex>
#include <thread>

namespace clrscope::inspect {

struct ForkCost {
    uint64_t resident = 0;
    uint64_t least_room = 0;
};

ForkCost cost_of_fork(const capture::Target& target);

// Keeps clrscope from running a live process out of memory. While a forked copy lives, each page
// that the process writes is doubled; and clrscope may share the process's limit. When room runs
// short the copy is ended, and if that is not enough, clrscope itself.
class MemoryWatch {
public:
    explicit MemoryWatch(const capture::Target& target);

    // What the process can still take, under its limits and on the machine.
    uint64_t room() const;
    // How to end the copy, or null.
    void guard_copy(std::function<void()> end_copy);

private:
    void look();

    std::vector<std::string> groups_;
    std::vector<std::string> shared_groups_;
    std::mutex mutex_;
    std::function<void()> end_copy_;
    std::jthread thread_;
};

} // namespace clrscope::inspect
