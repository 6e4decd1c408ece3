// What the library exports.

#include "base/short_text.h"
#include "gc/abi/handle_interface.h"
#include "gc/abi/heap_interface.h"
#include "gc/check/watch.h"
#include "gc/link.h"
#include "gc/sweep/sweep_heap.h"

#include <dlfcn.h>
#include <sys/mman.h>

namespace clrscope::gc {
namespace {

constexpr int kOwnFailure = 125;

constinit uint32_t calls_version = 0;
constinit Collector* collector = nullptr;
constinit MovingHeap* moving_heap = nullptr;

// A failed start would only make the runtime print a number.
[[noreturn]] void refuse(Message message, std::string_view reason) {
    if (!tell(message)) {
        static_cast<void>(!write(STDERR_FILENO, reason.data(), reason.size()));
    }
    _exit(kOwnFailure);
}

// The runtime accepts any version that a collector claims, so it is for us to refuse.
const clr::Version& choose_version(uint8_t major, uint8_t minor) {
    for (const clr::Version& version : clr::kVersions) {
        if (major == abi::kHeapVersion && calls_version == version.gc.calls &&
            minor >= version.gc.first_heap && minor <= version.gc.last_heap) {
            return version;
        }
    }
    ShortText<127> reason;
    reason.append("clrscope: the GC runs on ").append(clr::supported_versions().view());
    refuse({.news = News::UnknownRuntime, .value = uint64_t{major} << 8U | minor},
           reason.append(" only.\n").view());
}

// Under a limit on addresses, less will do. Check mode wants many: they are its memory of the past.
Heap& make_heap(const Runtime& runtime, const Settings& settings, Handles& handles) {
    constexpr size_t kLeast = 64 * kMiB;
    constexpr size_t kUsual = size_t{1} << 40U;
    const size_t wanted = runtime.setting("GCRegionRange", "System.GC.RegionRange");
    for (size_t size = wanted != 0 ? std::clamp(wanted, kLeast, 16 * kUsual) : kUsual;
         size >= kLeast; size /= 2) {
        const Range addresses = reserve(round_down(size, kHugePage));
        if (!addresses.empty() && settings.mode == Mode::Check) {
            moving_heap = &make_lasting<MovingHeap>(runtime, handles, addresses, settings.interval);
            return *moving_heap;
        }
        if (SweepHeap::Tables tables{}; !addresses.empty() && tables.map(addresses.size())) {
            return make_lasting<SweepHeap>(runtime, addresses, tables, settings.interval,
                                           settings.mode == Mode::Collect);
        }
        munmap(pointer_to(addresses.start), addresses.size());
    }
    refuse({.news = News::NoAddresses}, "clrscope: the GC cannot reserve a heap.\n");
}

void start() {
    counts().runtime = collector->runtime.version();
    if (moving_heap != nullptr) {
        start_watching(*collector, *moving_heap);
    }
}

} // namespace
} // namespace clrscope::gc

using namespace clrscope;

// NOLINTBEGIN(readability-identifier-naming): the runtime's names
extern "C" [[gnu::visibility("default")]] void GC_VersionInfo(clr::gc::VersionInfo* info) {
    gc::calls_version = info->major;
    // The runtime looks at the major version alone. A later one would turn it down without a word.
    *info = {INT32_MAX, 0, 0, "clrscope"};
    for (const clr::Version& version : clr::kVersions) {
        if (version.gc.calls == gc::calls_version) {
            *info = {clr::gc::kHeapVersion, version.gc.last_heap, 0, "clrscope"};
        }
    }
}

// `version` leads to the collector's part of what a debugger reads. On entry it has that of
// IGCHeap.
extern "C" [[gnu::visibility("default")]] clr::HResult GC_Initialize(void* calls,
                                                                     gc::HeapInterface** heap,
                                                                     gc::HandleManager** manager,
                                                                     const uint8_t* version) {
    using namespace gc;
    introduce();
    const auto& runtime = make_lasting<Runtime>(calls, choose_version(version[0], version[1]));
    const auto& settings = make_lasting<Settings>();
    auto& handles = make_lasting<Handles>();
    collector =
        &make_lasting<Collector>(runtime, settings, make_heap(runtime, settings, handles), handles);
    *heap = &make_lasting<HeapInterface>(*collector, start);
    *manager = &make_lasting<HandleManager>(handles);
    return clr::kOk;
}
// NOLINTEND(readability-identifier-naming)

// .NET 8 looks for a collector only in its own folder. So the library is preloaded, and answers to
// its own name wherever that is looked for.
extern "C" const char* clrscope_path_to_open(const char* path) {
    const std::string_view name = base_name(path != nullptr ? path : "");
    if (Dl_info own{};
        name == wire::gc::kLibrary && dladdr(static_cast<const void*>(&gc::collector), &own) != 0) {
        return own.dli_fname;
    }
    if (name == "libcoreclr.so") {
        gc::introduce();
        if (gc::Settings().mode == gc::Mode::Check) {
            gc::watch_for_crashes();
        }
    }
    return path;
}

extern "C" void* clrscope_next_dlopen() {
    return dlsym(RTLD_NEXT, "dlopen");
}

// The loader takes the search path from whoever calls it, so this must jump and not call.
#if defined(__aarch64__)
asm(R"(
    .pushsection .text
    .globl dlopen
    .type dlopen, %function
    .p2align 2
dlopen:
    .cfi_startproc
    hint #34 // a place to land on, where branches are checked
    stp x30, x1, [sp, #-32]!
    .cfi_adjust_cfa_offset 32
    .cfi_rel_offset x30, 0
    bl clrscope_path_to_open
    str x0, [sp, #16]
    bl clrscope_next_dlopen
    mov x16, x0
    ldr x0, [sp, #16]
    ldp x30, x1, [sp], #32
    .cfi_adjust_cfa_offset -32
    .cfi_restore x30
    br x16
    .cfi_endproc
    .size dlopen, . - dlopen
    .popsection
)");
#else
asm(R"(
    .pushsection .text
    .globl dlopen
    .type dlopen, @function
dlopen:
    .cfi_startproc
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rsi, 8(%rsp)
    call clrscope_path_to_open
    mov %rax, (%rsp)
    call clrscope_next_dlopen
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    jmp *%rax
    .cfi_endproc
    .size dlopen, . - dlopen
    .popsection
)");
#endif
