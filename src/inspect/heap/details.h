#pragma once

// What is read from a few kinds of objects once the types are known, while the process is still
// there.

#include "inspect/address_space.h"
#include "inspect/heap/walk.h"

namespace clrscope::inspect {

// The addresses of each context and of its loader.
std::vector<std::pair<Address, Address>>
find_unloading_contexts(const Image& image, const Walk& walk, const std::vector<heap::Type>& types);

std::vector<heap::KeptNumber> read_needed_numbers(const Image& image, const Walk& walk,
                                                  const std::vector<heap::Type>& types);

struct NativePointer {
    Address owner = 0;
    uint32_t field = 0;
    uint32_t block = 0;
};
std::vector<NativePointer> find_native_pointers(const Image& image, const Walk& walk,
                                                const std::vector<heap::Type>& types,
                                                const std::vector<MallocBlock>& blocks);
// Each block counts once: for an owner that is alive, if it has one.
heap::NativeMemory sum_native_memory(const heap::Heap& heap, const std::vector<MallocBlock>& blocks,
                                     std::vector<NativePointer> pointers);

// Adds the static fields, the enumerations and the names. Returns what went wrong, as a clause.
std::string read_meanings(const Image& image, const HeapLayout& layout, const Walk& walk,
                          heap::Heap& heap);

} // namespace clrscope::inspect
