#include "agent/launch_variables.h"

#include "agent/linux/import_tables.h"
#include "base/short_text.h"
#include "wire/launch.h"

#include <alloca.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace clrscope::agent {
namespace {

using Entries = std::span<char* const>;

// The copy is made on the stack.
constexpr size_t kMostEntries = 4096;

Entries entries_of(char* const* list) {
    size_t count = 0;
    while (list != nullptr && list[count] != nullptr) {
        ++count;
    }
    return {list, count};
}

// What follows `prefix` in the entry that goes on with `name`, which includes its '='.
char* find_entry(Entries entries, std::string_view prefix, std::string_view name) {
    const auto found = std::ranges::find_if(entries, [&](std::string_view entry) {
        return entry.starts_with(prefix) &&
               std::string_view(entry.data() + prefix.size()).starts_with(name);
    });
    return found != entries.end() ? *found + prefix.size() : nullptr;
}

bool is_as_launched(Entries entries, std::string_view name) {
    const char* set = find_entry(entries, wire::kSetPrefix, name);
    const char* now = find_entry(entries, "", name);
    return set != nullptr && now != nullptr && std::string_view(set) == now;
}

// What the program has set for itself stays, and so does the switch for a profiler of its own.
bool is_to_be_restored(Entries entries, std::string_view name) {
    const std::string_view switched = name == "CORECLR_ENABLE_PROFILING=" ? "CORECLR_PROFILER="
                                      : name == "CORECLR_ENABLE_NOTIFICATION_PROFILERS="
                                          ? "CORECLR_NOTIFICATION_PROFILERS="
                                          : name;
    return is_as_launched(entries, name) && is_as_launched(entries, switched);
}

// `out` has room for all entries and the null after them.
void restore(Entries entries, char** out) {
    for (char* entry : entries) {
        const std::string_view text(entry);
        if (text.starts_with(wire::kSetPrefix) || text.starts_with(wire::kWasPrefix)) {
            continue;
        }
        const std::string_view name(entry, std::min(text.find('=') + 1, text.size()));
        *out = !name.empty() && is_to_be_restored(entries, name)
                   ? find_entry(entries, wire::kWasPrefix, name)
                   : entry;
        out += *out != nullptr ? 1 : 0;
    }
    *out = nullptr;
}

// It runs after a vfork, so it may not allocate.
int execve_restored(const char* path, char* const* arguments, char* const* variables) {
    const Entries entries = entries_of(variables);
    if (entries.size() > kMostEntries || find_entry(entries, wire::kSetPrefix, "") == nullptr) {
        return execve(path, arguments, variables);
    }
    auto** restored = static_cast<char**>(alloca((entries.size() + 1) * sizeof(char*)));
    restore(entries, restored);
    return execve(path, arguments, restored);
}

// Other threads may be reading the list, so it is replaced as a whole, and never freed.
void restore_own_variables() {
    const Entries entries = entries_of(environ);
    // NOLINTNEXTLINE(cppcoreguidelines-no-malloc)
    if (auto** restored = static_cast<char**>(std::calloc(entries.size() + 1, sizeof(char*)))) {
        restore(entries, restored);
        std::atomic_ref(environ).store(restored);
    }
}

// Every program loads it, but only after its profilers.
void load_library_that_starts_processes(Address in_runtime) {
    Dl_info runtime{};
    // A single-file program has both in itself.
    if (dladdr(pointer_to(in_runtime), &runtime) != 0 && runtime.dli_fname != nullptr &&
        base_name(runtime.dli_fname) == "libcoreclr.so") {
        std::string_view folder = runtime.dli_fname;
        folder.remove_suffix(base_name(folder).size());
        ShortText<4095> path;
        dlopen(path.append(folder).append("libSystem.Native.so").c_str(), RTLD_LAZY);
    }
}

} // namespace

// The runtime and the class library each have a copy of the environment, and pass that on. So it is
// restored as a process is started. Native code passes on that of libc.
void restore_launch_variables(Address in_runtime) {
    if (find_entry(entries_of(environ), wire::kSetPrefix, "") == nullptr) {
        return;
    }
    restore_own_variables();
    load_library_that_starts_processes(in_runtime);
    const std::array redirections{Redirection{"execve", reinterpret_cast<Address>(&execve),
                                              reinterpret_cast<Address>(&execve_restored)}};
    redirect_imports(redirections, Direction::ToHooks, in_runtime);
}

} // namespace clrscope::agent
