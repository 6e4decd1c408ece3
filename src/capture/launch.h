#pragma once

#include "capture/spawn.h"

namespace clrscope::capture {

// Starts a command so that every .NET process among it and its descendants loads the agent and
// connects back.
class Launcher {
public:
    explicit Launcher(bool with_main_slot);

    // The command inherits the signal mask `mask`, and gets `variables` beside the agent's.
    pid_t start(const std::vector<std::string>& command, const sigset_t& mask,
                Variables variables) const;

    const Listener& listener() const { return listener_; }

private:
    Variables environment(Variables ours) const;

    std::string library_;
    bool with_main_slot_;
    Listener listener_;
};

} // namespace clrscope::capture
