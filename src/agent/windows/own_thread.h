#pragma once

#include "agent/own_process.h"
#include "base/windows/handle.h"

namespace clrscope::agent {

// It has the agent's name from its start. Empty on failure.
OwnedHandle start_thread(unsigned long (*run)(void*), void* argument);
void wait_for_thread(const OwnedHandle& thread);

template <void (*Run)(void*)> OwnedHandle start_own_thread(void* argument) {
    const auto entry = [](void* passed) -> unsigned long {
        Run(passed);
        return 0;
    };
    return start_thread(entry, argument);
}

// For a call that may run managed code: on a thread that ends with it. If no thread can be started,
// neither `work` nor `meanwhile` is called.
template <class Work, class Meanwhile>
void run_on_temporary_thread(Work work, const Meanwhile& meanwhile) {
    const auto entry = [](void* passed) -> unsigned long {
        (*static_cast<Work*>(passed))();
        return 0;
    };
    if (const OwnedHandle thread = start_thread(entry, &work)) {
        meanwhile();
        wait_for_thread(thread);
    }
}

template <class Work> void run_on_temporary_thread(Work work) {
    run_on_temporary_thread(work, [] {});
}

} // namespace clrscope::agent
