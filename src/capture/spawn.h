#pragma once

// Starting a command whose processes connect back.

#include "capture/target.h"

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace clrscope::capture {

// The command inherits the signal mask `mask`, and gets `variables` over those of this process.
pid_t spawn(const std::vector<std::string>& command, const sigset_t& mask,
            const Variables& variables);

// A socket for the descendants of this process.
class Listener {
public:
    Listener();

    const std::string& address() const { return address_; }
    int fd() const { return socket_.get(); }
    // Empty if none is waiting, or if it comes from a stranger.
    Fd accept() const;

private:
    std::string address_;
    Fd socket_;
};

} // namespace clrscope::capture
