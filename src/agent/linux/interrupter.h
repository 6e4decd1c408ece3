#pragma once

#include "agent/subscriptions.h"

namespace clrscope::agent {

// The signals that samples come by. A library may take any of them over at any time.
//
// The usual one is the runtime's own activation signal, SIGRTMIN. It is the only one that the
// runtime blocks while it handles a fault on its small alternate stack, which one more signal
// frame would overflow.
class Interrupter {
public:
    // Zero where no signal is free.
    struct Numbers {
        int usual = 0;
        int on_signal_stack = 0; // for threads that have one with room

        bool operator==(const Numbers&) const = default;
    };

    explicit Interrupter(Subscriptions& subscriptions) : subscriptions_(&subscriptions) {}

    // Puts a handler in front of the runtime's, for good, unless a library has taken its place.
    void begin(Address in_runtime);

    // Replaces those that have been taken over by free ones. For a session's thread.
    Numbers check(bool with_signal_stack);

    // On a thread that throws. The runtime leaves its handler of faults by a jump, which leaves a
    // replacement for SIGRTMIN blocked.
    void unblock_after_fault() const;
    // A sample is in the queue before its thread goes on, so there is none to wait for.
    void before_unload() const {}

private:
    void replace_usual(const Lock&);

    Subscriptions* subscriptions_;
    Mutex mutex_;
    Numbers numbers_;
    SignalHandler usual_handler_ = nullptr;
    std::atomic<int> replacement_{0};
};

} // namespace clrscope::agent
