#include "runtime/dac/library.h"

#include "base/page_size.h"
#include "runtime/dac/dac.h"
#include "runtime/dac/linux/symbol_versions.h"
#include "support/error.h"
#include "support/text.h"
#include "target/libraries.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <vector>

namespace clrscope::runtime {
namespace {

// A library of ours takes this name where a DAC asks for it.
constexpr const char* kMuslLibrary = kIsArm64 ? "libc.musl-aarch64.so.1" : "libc.musl-x86_64.so.1";

std::vector<Range> g_reserved;
Memory* g_memory = nullptr;

// False if this process has other memory there.
bool reserve(Range range) {
    const Range pages{range.start / page_size() * page_size(),
                      (range.end + page_size() - 1) / page_size() * page_size()};
    const auto covers = [&](Range each) {
        return each.start <= pages.start && pages.end <= each.end;
    };
    if (std::ranges::any_of(g_reserved, covers)) {
        return true;
    }
    if (mmap(pointer_to(pages.start), pages.end - pages.start, PROT_NONE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != pointer_to(pages.start)) {
        return false;
    }
    g_reserved.push_back(pages);
    return true;
}

// For a thread that is throwing, the library of .NET 10 takes an address in that thread's stack for
// one of its own. It gets a copy of that page there.
void on_fault(int, siginfo_t* fault, void*) {
    const Address page = address_of(fault->si_addr) / page_size() * page_size();
    if (!reserve({page, page + 1}) ||
        mprotect(pointer_to(page), page_size(), PROT_READ | PROT_WRITE) != 0 ||
        !g_memory->read(page, pointer_to(page), page_size())) {
        _exit(1);
    }
}

} // namespace

void adapt_dac(std::string& library) {
    if (contains(library, kMuslLibrary)) {
        dlopen(target::find_library("libclrscope_musl.so").c_str(), RTLD_NOW);
    } else {
        accept_older_symbols(library);
    }
}

void* load_dac(const Image& image, const char* function) {
    const bool is_for_musl = dlopen(kMuslLibrary, RTLD_NOW | RTLD_NOLOAD) != nullptr;
    void* library = dlopen(os::path_through(image.dac).c_str(),
                           RTLD_NOW | RTLD_LOCAL | (is_for_musl ? RTLD_DEEPBIND : 0));
    if (library == nullptr) {
        fail("it does not load on this system ({})", dlerror()); // NOLINT(concurrency-mt-unsafe)
    }
    const auto start = reinterpret_cast<int (*)(void*, uint32_t, void*)>(dlsym(library, "DllMain"));
    if (start == nullptr || start(library, 1, nullptr) == 0) {
        return nullptr;
    }
    g_memory = image.memory.get();
    struct sigaction action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    return dlsym(library, function);
}

bool Dac::reserve_stack(Range stack) {
    return stack.end == 0 || reserve(stack);
}

} // namespace clrscope::runtime
