#pragma once

#include "base/short_text.h"
#include "wire/collector.h"

#include <cstdlib>

namespace clrscope::gc {

using wire::gc::Mode;

// What `gc-run` was told.
struct Settings {
    Mode mode = static_cast<Mode>(number(wire::gc::kModeVariable));
    uint64_t interval = number(wire::gc::kIntervalVariable);
    bool has_timer = mode == Mode::Check && number(wire::gc::kNoTimerVariable) == 0;
    bool verifies = number(wire::gc::kVerifyVariable) != 0;
    uint64_t heap_limit = number(wire::gc::kHeapLimitVariable);
    uint64_t container_memory = number(wire::gc::kContainerVariable);

private:
    static uint64_t number(const char* variable) {
        const char* text = secure_getenv(variable);
        return text != nullptr ? leading_number(text) : 0;
    }
};

} // namespace clrscope::gc
