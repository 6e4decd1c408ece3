#include "inspect/memory_watch.h"

#include "base/bytes.h"
#include "capture/control_group.h"
#include "support/text.h"

#include <fcntl.h>

#include <csignal>

namespace clrscope::inspect {
namespace {

// Between two looks a few busy threads cannot double more than the reserve.
constexpr auto kPeriod = std::chrono::milliseconds(5);
constexpr uint64_t kReserve = 48'000'000;
// A young collection or two write to about this share of a heap.
constexpr uint64_t kWrittenShare = 8;

uint64_t kilobytes_in(const std::string& text, std::string_view label) {
    const size_t at = text.find(fmt::format("\n{}:", label));
    return at == std::string::npos
               ? 0
               : std::strtoull(&text[at + label.size() + 2], nullptr, 10) * 1024;
}

uint64_t room_in(const std::vector<std::string>& groups) {
    const uint64_t available =
        kilobytes_in(read_file("/proc/meminfo").value_or(""), "MemAvailable");
    const capture::MemoryLimit group = capture::tightest_memory_limit(groups);
    return std::min(available == 0 ? UINT64_MAX : available,
                    group.limit == 0 ? UINT64_MAX
                                     : elapsed(group.charged, group.limit + group.active_cache));
}

} // namespace

ForkCost cost_of_fork(const capture::Target& target) {
    const std::string status = read_file(target.proc_path("status")).value_or("");
    const uint64_t resident = kilobytes_in(status, "RssAnon");
    return {resident, kilobytes_in(status, "VmPTE") + kilobytes_in(status, "RssShmem") +
                          resident / kWrittenShare + kReserve};
}

MemoryWatch::MemoryWatch(const capture::Target& target)
    : groups_(capture::control_group_folders(target, "memory")) {
    // Only groups with a limit are worth reading again and again.
    std::erase_if(groups_, [](const std::string& group) {
        return capture::tightest_memory_limit({group}).limit == 0;
    });
    const auto self = capture::Target::find(getpid());
    for (const std::string& group :
         capture::control_group_folders(self.value_or(target), "memory")) {
        if (std::ranges::count(groups_, group) != 0) {
            shared_groups_.push_back(group);
        }
    }
    const Fd score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
    write_all(score.get(), bytes_of("1000"));
    thread_ = std::jthread([this](const std::stop_token& stop) {
        // Signals are for the main thread, which knows when they can be taken.
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
        while (!stop.stop_requested()) {
            look();
            std::this_thread::sleep_for(kPeriod);
        }
    });
}

uint64_t MemoryWatch::room() const {
    return room_in(groups_);
}

void MemoryWatch::guard_copy(std::function<void()> end_copy) {
    const std::lock_guard lock(mutex_);
    end_copy_ = std::move(end_copy);
}

void MemoryWatch::look() {
    if (room() >= kReserve) {
        return;
    }
    {
        const std::lock_guard lock(mutex_);
        if (end_copy_) {
            std::exchange(end_copy_, nullptr)();
            return;
        }
    }
    const uint64_t own = kilobytes_in(read_file("/proc/self/status").value_or(""), "RssAnon");
    if (const uint64_t room = room_in(shared_groups_); room < kReserve / 2 && own > room) {
        note("gave up, since the process shares its memory with clrscope and only {} is left. Run "
             "clrscope outside the process's container, or raise its limit.",
             format_bytes(room));
        _exit(1);
    }
}

} // namespace clrscope::inspect
