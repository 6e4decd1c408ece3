#include "os/descriptors.h"

#include "os/linux/proc.h"
#include "support/error.h"

#include <fcntl.h>
#include <sys/resource.h>

namespace clrscope::os {

void prepare_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        // A new descriptor gets the lowest free number, which is this one.
        if (fcntl(stream, F_GETFD) < 0 &&
            open("/dev/null", O_CLOEXEC | (stream == STDERR_FILENO ? O_WRONLY : O_RDONLY)) < 0) {
            open("/", O_CLOEXEC | O_PATH);
        }
    }
}

DescriptorUse descriptor_shortage(const Process& process, uint64_t needed) {
    const uint64_t limit = number_of(read_proc(process, "limits"), "Max open files");
    // The size of its table spares the count.
    if (limit == 0 || number_of(read_proc(process, "status"), "FDSize:") + needed <= limit) {
        return {};
    }
    const auto open = static_cast<uint64_t>(
        std::ranges::count_if(numbered_entries(proc_path(process, "fd")),
                              [&](int number) { return static_cast<uint64_t>(number) < limit; }));
    return open + needed > limit ? DescriptorUse{limit, open} : DescriptorUse();
}

void raise_descriptor_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

void check_own_descriptors() {
    constexpr uint64_t kNeeded = 32;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    // The commands that keep files open raise the soft limit to the hard one.
    uint64_t free = 0;
    for (rlim_t number = 0; number < limit.rlim_max && free < kNeeded; ++number) {
        free += fcntl(static_cast<int>(number), F_GETFD) < 0 ? 1 : 0;
    }
    if (free < kNeeded) {
        fail("too few file descriptors: clrscope can open {} more under its limit of {}, and needs "
             "{}. Raise the limit with `ulimit -n`.",
             free, limit.rlim_max, kNeeded);
    }
    if (limit.rlim_cur < 2 * kNeeded) {
        limit.rlim_cur = std::min<rlim_t>(2 * kNeeded, limit.rlim_max);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

} // namespace clrscope::os
