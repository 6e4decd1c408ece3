#pragma once

#include "base/fd.h"

#include <sys/types.h>

#include <csignal>
#include <string>
#include <vector>

namespace clrscope::capture {

// Starts a command so that every .NET process among it and its descendants loads the agent and
// connects back.
class Launcher {
public:
    explicit Launcher(bool with_main_slot);

    // `mask` is the signal mask that the command inherits.
    pid_t start(const std::vector<std::string>& command, const sigset_t& mask) const;

    const Fd& listener() const { return listener_; }
    // Empty if none is waiting, or if it comes from a stranger.
    Fd accept_agent() const;

private:
    std::vector<std::string> environment() const;

    std::string library_;
    bool with_main_slot_;
    std::string address_;
    Fd listener_;
};

} // namespace clrscope::capture
