#pragma once

// Checksums and compression would keep random changes from the records of clrscope's own files.
// So these change the plain content of one chunk, and pack it again.

#include "base/bytes.h"

namespace clrscope::fuzz {

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

// The file is the first `size` bytes of `room`. Returns its new size, or zero if it is unchanged.
using Mutator = size_t (*)(std::span<uint8_t> room, size_t size, unsigned seed);

size_t mutate_recording(std::span<uint8_t> room, size_t size, unsigned seed);
size_t mutate_snapshot(std::span<uint8_t> room, size_t size, unsigned seed);

} // namespace clrscope::fuzz
