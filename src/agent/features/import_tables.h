#pragma once

#include "base/memory.h"

namespace clrscope::agent {

// A function that libraries import, and what they are to call in its place.
struct Redirection {
    enum class Scope : uint8_t { Everywhere, OutsideRuntime, InRuntime };

    const char* name;
    Address real;
    Address hook;
    Scope scope = Scope::Everywhere;
};

enum class Direction : uint8_t { ToHooks, Back };

// Changes the import tables of all libraries but the agent and the loader. No code is changed and
// each entry is one aligned word, so threads can run through them meanwhile. `in_runtime` is any
// address in the runtime's library.
void redirect_imports(std::span<const Redirection> redirections, Direction direction,
                      Address in_runtime);

// Grows with each library that is loaded.
uint64_t library_loads();

} // namespace clrscope::agent
