#include "support/descriptors.h"

#include "support/error.h"
#include "support/files.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <filesystem>

namespace clrscope {
namespace {

uint64_t number_after(const std::string& path, std::string_view label) {
    const std::string text = read_file(path).value_or("");
    const size_t at = text.find(label);
    return at == std::string::npos ? 0 : std::strtoull(&text[at + label.size()], nullptr, 10);
}

} // namespace

void occupy_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        // A new descriptor gets the lowest free number, which is this one.
        if (fcntl(stream, F_GETFD) < 0 &&
            open("/dev/null", O_CLOEXEC | (stream == STDERR_FILENO ? O_WRONLY : O_RDONLY)) < 0) {
            open("/", O_CLOEXEC | O_PATH);
        }
    }
}

DescriptorUse descriptor_shortage(pid_t pid, uint64_t needed) {
    const std::string folder = fmt::format("/proc/{}/", pid);
    DescriptorUse use{number_after(folder + "limits", "Max open files"), 0};
    // The size of its table spares the count.
    if (use.limit == 0 || number_after(folder + "status", "\nFDSize:") + needed <= use.limit) {
        return {};
    }
    std::error_code error;
    for (std::filesystem::directory_iterator item(folder + "fd", error); item != end(item);
         item.increment(error)) {
        use.open += std::strtoull(item->path().filename().c_str(), nullptr, 10) < use.limit ? 1 : 0;
    }
    return use.open + needed > use.limit ? use : DescriptorUse();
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

} // namespace clrscope
