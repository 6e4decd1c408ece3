#pragma once

#include <cstdint>

namespace clrscope::agent {

enum Awaited : uint8_t { ForInput = 1, ForOutput = 2, ForEither = 3 };

// What has ended a wait on a connection.
struct Readiness {
    bool is_early = false;
    bool has_input = false; // or its end
    bool is_woken = false;
};

} // namespace clrscope::agent
