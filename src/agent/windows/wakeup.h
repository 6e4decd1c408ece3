#pragma once

#include "base/windows/handle.h"

namespace clrscope::agent {

// How any thread ends the wait of a session's thread.
class Wakeup {
public:
    Wakeup();
    explicit operator bool() const { return static_cast<bool>(event_); }
    int number() const { return event_.get(); }
    void* handle() const { return event_.handle(); }

    static void send(int number);

private:
    OwnedHandle event_;
};

} // namespace clrscope::agent
