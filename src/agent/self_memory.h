#pragma once

#include "base/fd.h"
#include "base/memory.h"

namespace clrscope::agent {

// This process's memory, copied by the kernel through a pipe, so that an unmapped page or a cut
// file gives an error and no signal. Unlike process_vm_readv and /proc/self/mem, a pipe is open
// to every process under every seccomp filter.
class SelfMemory final : public Memory {
public:
    SelfMemory();
    explicit operator bool() const { return static_cast<bool>(read_end_); }

    size_t read_some(Address address, std::span<uint8_t> out) override;

private:
    Fd read_end_;
    Fd write_end_;
};

} // namespace clrscope::agent
