// A profiler that takes the main slot and does nothing, as an APM agent would take it.

#include "clr/profiler_callback.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace {

using namespace clrscope::clr;

struct ComObject {
    void* const* methods;
};

std::array<void*, callback::kSlotCount> g_profiler_methods{};
std::array<void*, 5> g_factory_methods{};
ComObject g_profiler{g_profiler_methods.data()};
ComObject g_factory{g_factory_methods.data()};

HResult ignore() {
    return kOk;
}

HResult query(void* self, const Guid* interface, void** out) {
    // Without the last interface it cannot be asked to be notification-only.
    const bool known =
        self == &g_factory ||
        std::count(kCallbackInterfaces.begin(), kCallbackInterfaces.end() - 1, *interface) != 0;
    *out = known ? self : nullptr;
    return known ? kOk : kNoInterface;
}

HResult initialize() {
    // As an APM agent does in a process that it is set to leave out.
    if (secure_getenv("MAIN_PROFILER_DECLINES") != nullptr) {
        return kCancelActivation;
    }
    return std::fputs("main profiler loaded\n", stderr) >= 0 ? kOk : kFailed;
}

HResult create(void*, void*, const Guid* interface, void** out) {
    return query(&g_profiler, interface, out);
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the runtime looks for this name
extern "C" HResult DllGetClassObject(const Guid*, const Guid* interface, void** out) {
    g_profiler_methods.fill(reinterpret_cast<void*>(ignore));
    g_profiler_methods[callback::kQueryInterface] = reinterpret_cast<void*>(query);
    g_profiler_methods[callback::kInitialize] = reinterpret_cast<void*>(initialize);
    g_factory_methods.fill(reinterpret_cast<void*>(ignore));
    g_factory_methods[0] = reinterpret_cast<void*>(query);
    g_factory_methods[3] = reinterpret_cast<void*>(create);
    return query(&g_factory, interface, out);
}
