#include "agent/linux/native_hooks.h"

#include "agent/linux/glibc.h"
#include "agent/linux/import_tables.h"
#include "agent/signal/gate.h"
#include "agent/thread_stacks.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>

#include <cerrno>

namespace clrscope::agent {
namespace {

constinit std::atomic<bool> g_claimed{false};
constinit bool g_fork_handler_installed = false;
constinit Gate<NativeBlocks> g_gate;
BlockFilter g_filter; // zeroed, and too large for a compiler to prove that constant
constinit std::atomic<Address> g_in_runtime{0};
constinit std::atomic<uint64_t> g_loads_reached{0};

template <class Use> [[gnu::noinline]] void with_blocks(const Use& use) {
    const int saved_errno = errno;
    g_gate.pass(use);
    errno = saved_errno;
}

// Taking a block's stack needs some kilobytes of that stack.
bool is_short_of_stack() {
    constexpr uint64_t kLeastRoom = uint64_t{6} << 10U;
    return room_on_own_stack() < kLeastRoom;
}

// Before the real call: after it, another thread may be given the same address.
void freeing(const void* pointer) {
    if (const Address block = address_of(pointer); block != 0 && g_filter.may_hold(block)) {
        with_blocks([&](NativeBlocks& blocks) { blocks.freed(block); });
    }
}

void* allocated(void* pointer, uint64_t size) {
    const uint64_t threshold = g_filter.threshold.load(std::memory_order_relaxed);
    if (threshold == 0 || pointer == nullptr) {
        return pointer;
    }
    // If the address is still on the books, it was freed by a way that has no hook.
    freeing(pointer);
    const Address block = address_of(pointer);
    if (size >= threshold || (random_bits(block) & (threshold - 1)) < size) {
        with_blocks([&](NativeBlocks& blocks) {
            is_short_of_stack() ? blocks.missed(std::max(size, threshold))
                                : blocks.allocated(block, size, threshold);
        });
    }
    return pointer;
}

void* hooked_malloc(size_t size) {
    return allocated(std::malloc(size), size);
}

void* hooked_calloc(size_t count, size_t size) {
    return allocated(std::calloc(count, size), count * size);
}

void* hooked_realloc(void* old, size_t size) {
    freeing(old);
    return allocated(std::realloc(old, size), size);
}

void* hooked_aligned_alloc(size_t alignment, size_t size) {
    return allocated(std::aligned_alloc(alignment, size), size);
}

void* hooked_memalign(size_t alignment, size_t size) {
    return allocated(memalign(alignment, size), size);
}

int hooked_posix_memalign(void** out, size_t alignment, size_t size) {
    const int error = posix_memalign(out, alignment, size);
    allocated(error == 0 ? *out : nullptr, size);
    return error;
}

void hooked_free(void* pointer) {
    freeing(pointer);
    std::free(pointer);
}

void* hooked_mmap(void* wanted, size_t size, int access, int flags, int file, off_t offset) {
    void* start = mmap(wanted, size, access, flags, file, offset);
    if (start != MAP_FAILED) {
        with_blocks([&](NativeBlocks& blocks) {
            blocks.unmapped(address_of(start), size);
            // Without access it only reserves addresses.
            if (access != PROT_NONE) {
                is_short_of_stack() ? blocks.missed(size) : blocks.mapped(address_of(start), size);
            }
        });
    }
    return start;
}

int hooked_munmap(void* start, size_t size) {
    with_blocks([&](NativeBlocks& blocks) { blocks.unmapped(address_of(start), size); });
    return munmap(start, size);
}

// The last argument is optional, and comes in the same register either way.
void* hooked_mremap(void* old, size_t old_size, size_t size, int flags, void* wanted) {
    bool known = false;
    with_blocks([&](NativeBlocks& blocks) { known = blocks.unmapped(address_of(old), old_size); });
    void* start = mremap(old, old_size, size, flags, wanted);
    const bool moved = start != MAP_FAILED;
    if (known) {
        with_blocks([&](NativeBlocks& blocks) {
            blocks.unmapped(address_of(moved ? start : old), moved ? size : old_size);
            is_short_of_stack()
                ? blocks.missed(size)
                : blocks.mapped(address_of(moved ? start : old), moved ? size : old_size);
        });
    }
    return start;
}

void* hooked_dlsym(void* library, const char* name);

// What the runtime maps is the managed heap and its code, which the account of memory shows.
// An allocator maps memory with its locks held, and a hook would call it again.
std::array<Redirection, 12> redirections() {
    constexpr uint8_t kNoAllocator = Redirection::Ordinary | Redirection::Runtime;
    return {redirection("malloc", malloc, hooked_malloc),
            redirection("calloc", calloc, hooked_calloc),
            redirection("realloc", realloc, hooked_realloc),
            redirection("aligned_alloc", aligned_alloc, hooked_aligned_alloc),
            redirection("memalign", memalign, hooked_memalign),
            redirection("posix_memalign", posix_memalign, hooked_posix_memalign),
            redirection("free", free, hooked_free),
            redirection("mmap", mmap, hooked_mmap, Redirection::Ordinary),
            redirection("mmap64", mmap, hooked_mmap, Redirection::Ordinary),
            redirection("munmap", munmap, hooked_munmap, kNoAllocator),
            redirection("mremap", mremap, hooked_mremap, kNoAllocator),
            redirection("dlsym", dlsym, hooked_dlsym, Redirection::Runtime)};
}

// The runtime binds a P/Invoke with this: the moment to reach a new library before its first
// call, and the only way to see a P/Invoke of malloc itself.
void* hooked_dlsym(void* library, const char* name) {
    if (library == RTLD_DEFAULT || library == RTLD_NEXT) {
        return dlsym(library, name); // a jump, which leaves the caller that these depend on
    }
    if (g_filter.threshold == 0) {
        return dlsym(library, name);
    }
    spread_native_hooks(false);
    void* found = dlsym(library, name);
    for (const Redirection& each : redirections()) {
        if (each.real == address_of(found) && each.scope != Redirection::Runtime) {
            return pointer_to(each.hook);
        }
    }
    return found;
}

} // namespace

bool claim_native_hooks() {
    return !g_claimed.exchange(true);
}

void release_native_hooks() {
    g_claimed = false;
}

BlockFilter& block_filter() {
    return g_filter;
}

void connect_native_hooks(NativeBlocks& blocks, Address in_runtime) {
    // In a forked child, the lock of the blocks may be held by a thread that is not there.
    if (!std::exchange(g_fork_handler_installed, true)) {
        register_at_fork(
            nullptr, nullptr,
            [] {
                g_filter.threshold = 0;
                g_gate.abandon();
            },
            nullptr);
    }
    g_in_runtime = in_runtime;
    g_gate.open(blocks);
    // Every free is hooked before the first block is taken.
    spread_native_hooks(true);
    g_filter.threshold = 1;
}

void spread_native_hooks(bool thorough) {
    if (const uint64_t loads = library_loads(); thorough || g_loads_reached != loads) {
        redirect_imports(redirections(), Direction::ToHooks, g_in_runtime);
        g_loads_reached = loads;
    }
}

void disconnect_native_hooks(bool restore_imports) {
    g_gate.close();
    g_filter.threshold = 0;
    if (restore_imports) {
        redirect_imports(redirections(), Direction::Back, g_in_runtime);
        g_filter.clear();
    }
}

} // namespace clrscope::agent
