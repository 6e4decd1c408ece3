#include "agent/jit_hook.h"

#include "agent/own_process.h"
#include "agent/system/jit_section.h"
#include "clr/purposes.h"

#include "base/sync.h"
#include <sys/mman.h>

namespace clrscope::agent {
namespace {

// ICorJitCompiler. Only its first method is known here; the others are passed on.
struct Compiler {
    std::atomic<void* const*> methods;
};
// `method` points to a CORINFO_METHOD_INFO, which starts with the FunctionID.
using CompileMethod = int(Compiler*, void*, const clr::FunctionId* method, uint32_t, void*, void*);
constexpr ptrdiff_t kSlotsBefore = 2; // that C++ keeps in front of a table
constexpr ptrdiff_t kSlotsCopied = 12;
constexpr uint64_t kFrameMark = 0xC15C'09E5'0017'F4A3;
constexpr size_t kLargestFrame = 128;

constinit Mutex g_lock;
constinit unsigned g_users = 0;
constinit Compiler* g_compiler = nullptr;
constinit void* const* g_original = nullptr;
// On a page of its own: an obfuscator that hooks the JIT too changes the protection of the table.
constinit void** g_copy = nullptr;

[[gnu::section(CLRSCOPE_JIT_SECTION), gnu::noinline]] int
compile_method(Compiler* compiler, void* runtime, const clr::FunctionId* method, uint32_t flags,
               void* entry, void* size) {
    std::array<uint64_t, 2> own{kFrameMark, *method};
    asm volatile("" : : "r"(own.data()) : "memory");
    const int result = reinterpret_cast<CompileMethod*>(g_original[0])(compiler, runtime, method,
                                                                       flags, entry, size);
    own[0] = 0;
    asm volatile("" : : "r"(own.data()) : "memory");
    return result;
}

// Null until the runtime has started the JIT, and in a single-file program, which does not export
// it.
Compiler* find_compiler() {
    auto* get = reinterpret_cast<Compiler* (*)()>(exported_by(clr::kJitLibrary, "getJit"));
    return get != nullptr ? get() : nullptr;
}

bool put_in_place(Compiler& compiler) {
    void* const* methods = compiler.methods;
    if (g_copy == nullptr) {
        void* page = mmap(nullptr, kSmallestPage, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED) {
            return false;
        }
        g_compiler = &compiler;
        g_original = methods;
        g_copy = static_cast<void**>(page) + kSlotsBefore;
        std::copy_n(methods - kSlotsBefore, kSlotsCopied, g_copy - kSlotsBefore);
        g_copy[0] = reinterpret_cast<void*>(compile_method);
    }
    // Where somebody else has put a table since, that one stays.
    methods = g_original;
    compiler.methods.compare_exchange_strong(methods, g_copy);
    return true;
}

} // namespace

void JitHook::start() {
    const Lock lock(g_lock);
    ++g_users;
    has_started_ = true;
}

void JitHook::on_batch(Nanos) {
    if (Compiler* compiler = is_in_place_ ? nullptr : find_compiler()) {
        const Lock lock(g_lock);
        is_in_place_ = put_in_place(*compiler);
    }
}

void JitHook::stop(bool) {
    const Lock lock(g_lock);
    // Somebody who has hooked the copy needs it to stay.
    if (std::exchange(has_started_, false) && --g_users == 0 && g_copy != nullptr &&
        g_copy[0] == reinterpret_cast<void*>(compile_method)) {
        void* const* ours = g_copy;
        g_compiler->methods.compare_exchange_strong(ours, g_original);
    }
}

bool JitHook::holds(Address address) {
    return is_in_jit_section(address);
}

clr::FunctionId JitHook::method_in(const unwind::StackView& stack, Address stack_pointer) {
    std::array<uint64_t, 2> words{};
    for (size_t at = 0; at < kLargestFrame && stack.read(stack_pointer + at, words); at += 8) {
        if (words[0] == kFrameMark) {
            return words[1];
        }
    }
    return 0;
}

} // namespace clrscope::agent
