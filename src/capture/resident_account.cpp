#include "capture/resident_account.h"

#include "capture/control_group.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <filesystem>

namespace clrscope::capture {
namespace {

// The kernel walks every page for smaps, and a thread that maps memory meanwhile waits. Accounts
// are spaced out so that they take at most this part of the time.
constexpr Nanos kCostShare = 100;
constexpr size_t kLargestMap = size_t{256} << 20U;

} // namespace

ResidentAccount::ResidentAccount(const Target& target)
    : target_(target), groups_(control_group_folders(target, "memory")) {}

// libc gives the kernel an address in each thread's own data, which is at the top of its stack.
std::vector<Address> ResidentAccount::stack_tops() const {
    std::vector<Address> tops;
    std::error_code error;
    for (std::filesystem::directory_iterator task(target_.proc_path("task"), error), end;
         task != end; task.increment(error)) {
        const long tid = std::strtol(task->path().filename().c_str(), nullptr, 10);
        Address head = 0;
        size_t size = 0;
        // That of the first thread is elsewhere.
        if (tid != target_.pid && syscall(SYS_get_robust_list, tid, &head, &size) == 0) {
            tops.push_back(head);
        }
    }
    std::ranges::sort(tops);
    return tops;
}

uint64_t ResidentAccount::resident_between(Address start, Address end) const {
    constexpr uint64_t kMostPages = 1U << 20U;
    FileMemory pages(Fd(open(target_.proc_path("pagemap").c_str(), O_RDONLY | O_CLOEXEC)));
    std::vector<uint64_t> entries(std::min((end - start) / kPage + 1, kMostPages));
    pages.read((end / kPage + 1 - entries.size()) * sizeof(uint64_t), entries.data(),
               entries.size() * sizeof(uint64_t));
    return kPage * static_cast<uint64_t>(std::ranges::count_if(
                       entries, [](uint64_t entry) { return entry >> 63U != 0; }));
}

std::optional<profile::Resident> ResidentAccount::take(MemoryFacts facts, bool last) {
    if (!last && monotonic_now() < due_) {
        return std::nullopt;
    }
    const Nanos before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    const auto mappings =
        parse_mappings(read_file(target_.proc_path("smaps"), kLargestMap).value_or(""));
    // The list breaks off if the process ends meanwhile. The first thread's stack is near its end.
    if (std::ranges::count(mappings, "[stack]", &Mapping::path) == 0) {
        return std::nullopt;
    }
    facts.stack_tops = stack_tops();
    facts.resident_between = [this](Address start, Address end) {
        return resident_between(start, end);
    };
    profile::Resident resident;
    resident.parts = divide_resident(mappings, facts);
    for (const Mapping& mapping : mappings) {
        resident.swapped += mapping.swapped;
    }
    const MemoryLimit limit = tightest_memory_limit(groups_);
    resident.limit = limit.limit;
    resident.charged = limit.charged;
    due_ = monotonic_now() + kCostShare * elapsed(before, read_clock(CLOCK_THREAD_CPUTIME_ID));
    return resident;
}

} // namespace clrscope::capture
