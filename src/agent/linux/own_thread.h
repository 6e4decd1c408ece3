#pragma once

#include "agent/own_process.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <csignal>

namespace clrscope::agent {

// Starts a detached thread with every signal blocked, so that it takes none of the program's.
template <void (*Run)(void*)> bool start_own_thread(void* argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, kOwnStackSize);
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

// For a call that may run managed code: on a thread that ends with it, and that takes signals as
// the runtime's own threads do, since the runtime suspends threads and throws by them. If no
// thread can be started, neither `work` nor `meanwhile` is called.
template <class Work, class Meanwhile>
void run_on_temporary_thread(Work work, const Meanwhile& meanwhile) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kOwnStackSize);
    const auto entry = [](void* passed) -> void* {
        sigset_t none;
        sigemptyset(&none);
        pthread_sigmask(SIG_SETMASK, &none, nullptr);
        (*static_cast<Work*>(passed))();
        return nullptr;
    };
    pthread_t thread{};
    if (pthread_create(&thread, &attributes, entry, &work) == 0) {
        meanwhile();
        pthread_join(thread, nullptr);
    }
    pthread_attr_destroy(&attributes);
}

template <class Work> void run_on_temporary_thread(Work work) {
    run_on_temporary_thread(work, [] {});
}

} // namespace clrscope::agent
