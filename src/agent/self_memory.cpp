#include "agent/self_memory.h"

#include <fcntl.h>

#include <array>

namespace clrscope::agent {

SelfMemory::SelfMemory() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0) {
        read_end_.reset(ends[0]);
        write_end_.reset(ends[1]);
    }
}

size_t SelfMemory::read_some(Address address, std::span<uint8_t> out) {
    size_t done = 0;
    while (done < out.size()) {
        // The kernel drops a page of the pipe that it could not fill, so keep its pages in step
        // with those being read.
        const Address at = address + done;
        const size_t left = out.size() - done;
        const size_t wanted = at % kPage == 0 ? left : std::min(left, kPage - at % kPage);
        const ssize_t written = write(write_end_.get(), pointer_to(at), wanted);
        if (written <= 0 ||
            ::read(read_end_.get(), &out[done], static_cast<size_t>(written)) != written) {
            break;
        }
        done += static_cast<size_t>(written);
    }
    return done;
}

} // namespace clrscope::agent
