#include "os/waiting.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

namespace clrscope::os {
namespace {

int poll_until(std::span<pollfd> watched, Nanos deadline) {
    const timespec timeout = to_timespec(elapsed(monotonic_now(), deadline));
    return ppoll(watched.data(), watched.size(), deadline == UINT64_MAX ? nullptr : &timeout,
                 nullptr);
}

} // namespace

void wait_for_any(std::span<Waitable> all, Nanos deadline) {
    std::vector<pollfd> watched(all.size());
    std::ranges::transform(all, watched.begin(), [](const Waitable& each) {
        return pollfd{each.fd, static_cast<short>(each.for_input ? POLLIN : 0), 0};
    });
    poll_until(watched, deadline);
    for (size_t index = 0; index < all.size(); ++index) {
        all[index].is_ready = watched[index].revents != 0;
    }
}

bool wait_readable(const Fd& file, Nanos deadline) {
    pollfd watched{file.get(), POLLIN, 0};
    int ready = 0;
    do {
        ready = poll_until({&watched, 1}, deadline);
    } while (ready < 0 && errno == EINTR);
    return ready > 0;
}

int waitable_input() {
    return STDIN_FILENO;
}

Event::Event() : fd_(eventfd(0, EFD_CLOEXEC)) {}

void Event::set() const {
    eventfd_write(fd_.get(), 1);
}

} // namespace clrscope::os
