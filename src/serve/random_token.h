#pragma once

#include "os/own_process.h"
#include "support/error.h"
#include "support/text.h"

namespace clrscope::serve {

inline std::string random_token() {
    std::array<uint8_t, 16> bytes{};
    if (!os::fill_with_random(bytes)) {
        fail("cannot make a random token: {}.", errno_text());
    }
    return to_hex(bytes);
}

} // namespace clrscope::serve
