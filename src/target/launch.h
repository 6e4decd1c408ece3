#pragma once

#include "os/child.h"
#include "os/sockets.h"

namespace clrscope::target {

// Starts a command so that every .NET process among it and its descendants loads the agent and
// connects back.
class Launcher {
public:
    enum class MainSlot : uint8_t { Unwanted, IfFree, Needed };

    explicit Launcher(MainSlot main_slot);

    // The command gets `variables` beside the agent's.
    os::Child start(const std::vector<std::string>& command, const os::Signals& signals,
                    os::Variables variables) const;

    const os::Listener& listener() const { return listener_; }

private:
    os::Variables environment(os::Variables ours) const;

    std::string library_;
    bool with_main_slot_;
    os::Listener listener_;
};

} // namespace clrscope::target
