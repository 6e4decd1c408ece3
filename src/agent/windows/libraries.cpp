#include "agent/libraries.h"

#include "agent/own_process.h"
#include "agent/windows/modules.h"
#include "clr/purposes.h"
#include "wire/protocol.h"

#include <psapi.h>

namespace clrscope::agent {

namespace {

constinit std::atomic<uint64_t> g_loads{0};
constinit std::atomic<uint64_t> g_unloads{0};

// Under the loader's lock.
void on_library(ULONG reason, const void*, void*) {
    constexpr ULONG kLoaded = 1;
    ++(reason == kLoaded ? g_loads : g_unloads);
}

// Without it, the list is taken for each batch.
bool listen_to_loader() {
    using Register = LONG(ULONG, decltype(&on_library), void*, void**);
    auto* add = reinterpret_cast<Register*>(exported_by("ntdll.dll", "LdrRegisterDllNotification"));
    void* cookie = nullptr;
    return add != nullptr && add(0, on_library, nullptr, &cookie) == 0;
}

void list_modules(Vec<HMODULE>& modules) {
    for (DWORD bytes = 4096;
         bytes > modules.size() * sizeof(HMODULE) && modules.resize(bytes / sizeof(HMODULE) * 2);) {
        if (EnumProcessModules(GetCurrentProcess(), modules.data(),
                               modules.size() * sizeof(HMODULE), &bytes) == 0) {
            bytes = 0;
            // The list has changed meanwhile.
            ++g_loads;
        }
        modules.shrink(bytes / sizeof(HMODULE));
    }
}

bool stays_loaded(Address base) {
    return is_own_code(base) ||
           std::ranges::any_of(
               std::array<const char*, 9>{nullptr, "ntdll.dll", "kernel32.dll", "kernelbase.dll",
                                          "ucrtbase.dll", clr::kOwnRuntime.data(),
                                          clr::kJitLibrary.data(), clr::kHostLibrary.data(),
                                          "hostpolicy.dll"},
               [&](const char* name) { return address_of(GetModuleHandleA(name)) == base; });
}

// An assembly is loaded like a library too. It gets an empty range, unless it has native code.
Library library_at(Address base, Memory& memory) {
    Library library{.start = base, .end = base, .bias = base};
    const auto image = clr::PeImage::open(memory, base, clr::PeImage::Layout::Mapped);
    const auto table = image ? image->runtime_functions() : std::nullopt;
    if (!table || image->ready_to_run_header()) {
        return library;
    }
    library.end = base + image->size();
    library.unwind_table = *table;
    library.can_unload = !stays_loaded(base);
    library.is_system_entry = address_of(GetModuleHandleA("ntdll.dll")) == base;
    append_module_path(base, library.path);
    if (const auto pdb = image->windows_pdb_reference()) {
        std::ranges::copy(pdb->id, library.build_id.begin());
        library.build_id_size = pdb->id.size();
    }
    return library;
}

} // namespace

void Libraries::begin_batch() {
    static constinit std::atomic<bool> has_asked{false};
    static constinit std::atomic<bool> is_told{false};
    if (!has_asked.exchange(true)) {
        is_told = listen_to_loader();
    }
    g_loads += is_told ? 0 : 1;
    if (changed_ || !begin_list(g_loads + 1, g_unloads)) {
        return;
    }
    Vec<HMODULE> modules;
    list_modules(modules);
    if (modules.empty()) {
        now_.append(before_);
    }
    for (HMODULE module : modules) {
        const Library* known = std::ranges::find(before_, address_of(module), &Library::start);
        const bool is_same =
            known != before_.end() && (!known->can_unload || (is_told && !any_unloaded_));
        add(is_same ? *known : library_at(address_of(module), *memory_));
    }
}

void Libraries::describe(Library& library, ByteWriter& out) {
    if (std::exchange(library.described, true)) {
        return;
    }
    const auto image = clr::PeImage::open(*memory_, library.start, clr::PeImage::Layout::Mapped);
    const auto pdb = image ? image->windows_pdb_reference() : std::nullopt;
    wire::Message(out, wire::Type::Library)
        .numbers(library.start, library.end - library.start, library.bias)
        .text(library.path.view())
        .blob(Bytes(library.build_id).first(library.build_id_size))
        .text(pdb ? pdb->path.view() : "");
}

} // namespace clrscope::agent
