#pragma once

#include "base/memory.h"

namespace clrscope::agent {

// A function that libraries import, and what they are to call in its place.
struct Redirection {
    // Kinds of libraries, as bits. The allocator is the one that the agent's own malloc is in.
    // The native part of the class library is also of one of the other kinds.
    enum Scope : uint8_t {
        Ordinary = 1,
        Runtime = 2,
        Allocator = 4,
        Everywhere = 7,
        ClassLibrary = 8
    };

    const char* name;
    Address real;
    Address hook;
    uint8_t scope = Everywhere;
};

template <class Real, class Hook>
Redirection redirection(const char* name, Real* real, Hook* hook,
                        uint8_t scope = Redirection::Everywhere) {
    return {name, reinterpret_cast<Address>(real), reinterpret_cast<Address>(hook), scope};
}

enum class Direction : uint8_t { ToHooks, Back };

// Changes the import tables of all libraries but the agent and the loader. No code is changed and
// each entry is one aligned word, so threads can run through them meanwhile. `in_runtime` is any
// address in the runtime's library. Returns how many entries it has changed.
size_t redirect_imports(std::span<const Redirection> redirections, Direction direction,
                        Address in_runtime);

// Grows with each library that is loaded.
uint64_t library_loads();

} // namespace clrscope::agent
