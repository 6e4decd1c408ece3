#pragma once

namespace clrscope::agent {

// What has ended a wait on a connection.
struct Readiness {
    bool is_early = false;
    bool has_input = false; // or its end
    bool is_woken = false;
};

} // namespace clrscope::agent
