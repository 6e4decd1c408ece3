#pragma once

#include <pthread.h>
#include <sys/prctl.h>

#include <csignal>

namespace clrscope::agent {

constexpr const char* kOwnThreadName = "clrscope-agent";

// Starts a detached thread with every signal blocked, so that it takes none of the program's.
template <void (*Run)(void*)> bool start_own_thread(void* argument) {
    // Not the default, which the program may have made tiny or huge.
    constexpr size_t kStackSize = size_t{2} << 20U;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, kStackSize);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto entry = [](void* passed) -> void* {
        prctl(PR_SET_NAME, kOwnThreadName);
        Run(passed);
        return nullptr;
    };
    pthread_t thread{};
    const bool started = pthread_create(&thread, &attributes, entry, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    pthread_attr_destroy(&attributes);
    return started;
}

} // namespace clrscope::agent
