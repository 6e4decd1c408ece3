#pragma once

#include "base/fd.h"

#include <sys/types.h>

#include <csignal>
#include <map>
#include <string>
#include <vector>

namespace clrscope::capture {

using Variables = std::map<std::string, std::string>;

// Starts a command so that every .NET process among it and its descendants loads the agent and
// connects back.
class Launcher {
public:
    explicit Launcher(bool with_main_slot);

    // The command inherits the signal mask `mask`, and gets `variables` beside the agent's.
    pid_t start(const std::vector<std::string>& command, const sigset_t& mask,
                Variables variables) const;

    const Fd& listener() const { return listener_; }
    // Empty if none is waiting, or if it comes from a stranger.
    Fd accept_agent() const;

private:
    std::vector<std::string> environment(Variables ours) const;

    std::string library_;
    bool with_main_slot_;
    std::string address_;
    Fd listener_;
};

} // namespace clrscope::capture
