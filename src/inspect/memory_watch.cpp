#include "inspect/memory_watch.h"

#include "os/own_process.h"
#include "os/signals.h"
#include "support/messages.h"
#include "support/progress_line.h"
#include "support/text.h"

namespace clrscope::inspect {
namespace {

constexpr auto kPeriod = std::chrono::milliseconds(5);
// A young collection or two write to about this share of a heap.
constexpr uint64_t kWrittenShare = 8;
// A step that is interrupted may first fill an array, of at most this share of what it holds.
constexpr uint64_t kLargestArrayShare = 4;

} // namespace

uint64_t cost_of_fork(const os::Process& target) {
    const os::MemoryUse use = target.memory_use();
    return use.page_tables + use.shared;
}

std::string lack_of_room_to_fork(const os::Process& target, const os::MemoryRoom& room) {
    if (!room.is_known()) {
        return "its memory limit cannot be read, since its cgroup is mounted neither in its "
               "container nor here";
    }
    const uint64_t left = room.left();
    // The copy is ended by a watch, which can be late. The kernel's choice of a victim is the
    // safeguard then. Without that, there must be room for every page to be doubled.
    const uint64_t doubled =
        target.memory_use().anonymous / (room.spares_target() ? kWrittenShare : 1);
    const uint64_t needed = cost_of_fork(target) + doubled + kMemoryReserve;
    return left >= needed ? ""
                          : fmt::format("only {} of memory is sure to be left to it, and a fork "
                                        "needs {}",
                                        format_bytes(left), format_bytes(needed));
}

MemoryWatch::MemoryWatch(const os::Process& target, std::function<void()> free_memory)
    : room_(target), free_memory_(std::move(free_memory)) {
    os::offer_to_be_killed_first();
    thread_ = std::jthread([this](const std::stop_token& stop) {
        os::keep_signals_from_this_thread();
        while (!stop.stop_requested()) {
            constexpr uint64_t kMostPeriods = 4;
            std::this_thread::sleep_for(
                kPeriod * std::clamp<uint64_t>(look() / (4 * kMemoryReserve), 1, kMostPeriods));
        }
    });
}

void MemoryWatch::guard_copy(std::function<void(uint64_t)> allow) {
    const std::lock_guard lock(mutex_);
    allow_ = std::move(allow);
}

uint64_t MemoryWatch::look() {
    const uint64_t left = room_.left();
    if (const std::lock_guard lock(mutex_); allow_) {
        allow_(elapsed(kMemoryReserve, left));
        if (left <= kMemoryReserve) {
            allow_ = nullptr;
            return left;
        }
    }
    const uint64_t own = os::own_anonymous_memory();
    const uint64_t least = kMemoryReserve / 2 + (free_memory_ ? own / kLargestArrayShare : 0);
    const uint64_t shared = left < least ? room_.shared() : left;
    if (shared >= least || own <= shared) {
        interrupt_long_steps("");
        return left;
    }
    const std::string text =
        fmt::format("gave up, since the process shares its memory with clrscope and only {} is "
                    "left. Run clrscope outside the process's container, or raise its limit.",
                    format_bytes(shared));
    if (!free_memory_) {
        os::exit_with_note(text);
    }
    interrupt_long_steps(text);
    free_memory_();
    return left;
}

} // namespace clrscope::inspect
