#pragma once

#include "base/fd.h"
#include "base/memory.h"
#include "base/page_size.h"

#include <array>
#include <fcntl.h>

namespace clrscope::agent {

// This process's memory, copied by the kernel through a pipe, so that an unmapped page or a cut
// file gives an error and no signal. Unlike process_vm_readv and /proc/self/mem, a pipe is open
// to every process under every seccomp filter.
class SelfMemory final : public Memory {
public:
    SelfMemory() {
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0) {
            read_end_.reset(ends[0]);
            write_end_.reset(ends[1]);
        }
    }

    explicit operator bool() const { return static_cast<bool>(read_end_); }

    size_t read_some(Address address, std::span<uint8_t> out) override {
        size_t done = 0;
        while (done < out.size()) {
            // The kernel drops a page of the pipe that it could not fill, so keep its pages in step
            // with those being read.
            const Address at = address + done;
            const size_t left = out.size() - done;
            const size_t wanted =
                at % page_size() == 0 ? left : std::min(left, page_size() - at % page_size());
            const ssize_t written = write(write_end_.get(), pointer_to(at), wanted);
            if (written <= 0 ||
                ::read(read_end_.get(), &out[done], static_cast<size_t>(written)) != written) {
                break;
            }
            done += static_cast<size_t>(written);
        }
        return done;
    }

private:
    Fd read_end_;
    Fd write_end_;
};

} // namespace clrscope::agent
