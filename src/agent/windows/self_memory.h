#pragma once

#include "base/windows/process_memory.h"

namespace clrscope::agent {

// This process's memory, copied by the kernel, so that a bad address gives an error and no fault.
class SelfMemory final : public Memory {
public:
    explicit operator bool() const { return true; }

    size_t read_some(Address address, std::span<uint8_t> out) override {
        return read_own_memory(address, out);
    }
};

} // namespace clrscope::agent
