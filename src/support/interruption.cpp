#include "support/interruption.h"

#include "support/error.h"

#include <mutex>

namespace clrscope {
namespace {

struct Interruption {
    std::mutex mutex;
    std::string error;
};

Interruption& interruption() {
    static Interruption state;
    return state;
}

} // namespace

void interrupt_long_steps(std::string error) {
    const std::lock_guard lock(interruption().mutex);
    interruption().error = std::move(error);
}

void fail_if_interrupted() {
    const std::lock_guard lock(interruption().mutex);
    if (!interruption().error.empty()) {
        throw Error(interruption().error);
    }
}

} // namespace clrscope
