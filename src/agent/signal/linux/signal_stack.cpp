#include "agent/signal/linux/signal_stack.h"

#include "agent/signal/sampler.h"
#include "base/page_size.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace clrscope::agent {
namespace {

// The program's own handlers may ask for the alternate stack too. Untouched pages cost nothing.
constexpr size_t kSignalStackMapping = size_t{256} << 10U;

// At the top of the mapping, whose first page is a guard.
struct alignas(64) StackOwner {
    StackOwner* next;
    int tid;
    const void* agent; // two versions can be loaded
};

constinit std::atomic<StackOwner*> g_stack_owners{nullptr};
constinit size_t g_least_signal_stack = 0;

void add_owner(StackOwner* owner) {
    owner->next = g_stack_owners.load();
    while (!g_stack_owners.compare_exchange_weak(owner->next, owner)) {
    }
}

} // namespace

void prepare_signal_stacks() {
    // The kernel's frame for a fault and for a sample inside it, and the handlers' own.
    g_least_signal_stack = std::max<size_t>(size_t{32} << 10U, 4 * getauxval(AT_MINSIGSTKSZ));
}

// sigaltstack would be undone as the handler returns, when the kernel restores this setting.
bool provide_signal_stack(ucontext_t& context, int tid) {
    const size_t size = kSignalStackMapping - page_size() - sizeof(StackOwner);
    if (context.uc_stack.ss_size == 0) {
        const long start = syscall(SYS_mmap, 0L, kSignalStackMapping, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0L);
        if (start == -1) {
            return false;
        }
        syscall(SYS_mprotect, start, page_size(), PROT_NONE);
        const Address low = static_cast<Address>(start) + page_size();
        auto* owner = pointer_to<StackOwner>(low + size);
        owner->tid = tid;
        owner->agent = &g_stack_owners;
        add_owner(owner);
        context.uc_stack = {pointer_to(low), 0, size};
    }
    return context.uc_stack.ss_size == size && size >= g_least_signal_stack &&
           pointer_to<StackOwner>(address_of(context.uc_stack.ss_sp) + size)->agent ==
               &g_stack_owners;
}

void free_unused_signal_stacks() {
    for (StackOwner* next = g_stack_owners.exchange(nullptr); next != nullptr;) {
        StackOwner* owner = std::exchange(next, next->next);
        if (has_exited(owner->tid)) {
            syscall(SYS_munmap, address_of(owner + 1) - kSignalStackMapping, kSignalStackMapping);
        } else {
            add_owner(owner);
        }
    }
}

} // namespace clrscope::agent
