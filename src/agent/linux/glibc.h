#pragma once

// The agent also loads under musl, which takes the place of libc.so.6 and ignores the versions of
// symbols. What only glibc has is null there.

namespace clrscope::agent {

// What pthread_atfork calls.
[[gnu::weak, gnu::visibility("default")]] int
register_at_fork(void (*prepare)(), void (*parent)(), void (*child)(),
                 void* library) asm("__register_atfork");

inline bool is_on_glibc() {
    return &register_at_fork != nullptr;
}

} // namespace clrscope::agent
