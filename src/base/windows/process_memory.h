#pragma once

#include "base/memory.h"

namespace clrscope {

// As Memory::read_some. It takes no lock, and leaves the thread's last error as it is.
size_t read_process_memory(void* process, Address address, std::span<uint8_t> out);
size_t read_own_memory(Address address, std::span<uint8_t> out);

} // namespace clrscope
