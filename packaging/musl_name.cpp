// A library with the name of musl's. Once it is loaded, the data-access library of a runtime for
// Alpine finds what it asks for, and takes all but these from glibc.

#include <array>

namespace {
std::array<char*, 1> g_no_variables{};
} // namespace

extern "C" {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
char** environ = g_no_variables.data();

// Its symbols have no versions, so it gets glibc's oldest condition variables, which refuse any
// other clock. Nothing waits for one.
int pthread_condattr_setclock(void* /*attributes*/, int /*clock*/) {
    return 0;
}
}
