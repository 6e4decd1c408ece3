#include "support/messages.h"

#include "support/text.h"

#include <cstdio>
#include <mutex>
#include <utility>

namespace clrscope {
namespace {

struct Deferred {
    std::mutex mutex;
    size_t holders = 0;
    std::string lines;
};

Deferred& deferred() {
    static Deferred state;
    return state;
}

} // namespace

std::string note_line(std::string_view text) {
    return fmt::format("clrscope: {}\n", printable(text));
}

DeferredMessages::DeferredMessages() {
    const std::lock_guard lock(deferred().mutex);
    ++deferred().holders;
}

DeferredMessages::~DeferredMessages() {
    std::unique_lock lock(deferred().mutex);
    if (--deferred().holders == 0 && !deferred().lines.empty()) {
        const std::string lines = std::exchange(deferred().lines, {});
        lock.unlock();
        std::fputs(lines.c_str(), stderr);
    }
}

bool DeferredMessages::is_in_force() {
    const std::lock_guard lock(deferred().mutex);
    return deferred().holders != 0;
}

void print_note(std::string_view text) {
    std::unique_lock lock(deferred().mutex);
    if (deferred().holders != 0) {
        deferred().lines += note_line(text);
        return;
    }
    lock.unlock();
    std::fputs(note_line(text).c_str(), stderr);
}

} // namespace clrscope
