#include "agent/linux/thread_stacks.h"

#include "agent/linux/glibc.h"
#include "agent/signal/sampler.h"
#include "agent/system/self_memory.h"
#include "base/musl.h"
#include "base/processor.h"
#include "base/system_calls.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>

namespace clrscope::agent {
namespace {

// Both C libraries keep the start and the size of a thread's mapping side by side, and a little
// further on the size of its guard. Zero until their places have been found.
constinit std::atomic<size_t> g_mapping_at{0};
constinit std::atomic<size_t> g_guard_at{0};
// glibc gives the kernel the address of a list inside the record.
constinit std::atomic<size_t> g_robust_list_at{0};

Address own_record() {
    return static_cast<Address>(pthread_self());
}

Address robust_list_of(int tid) {
    Address list = 0;
    size_t size = 0;
    return syscall(SYS_get_robust_list, tid, &list, &size) == 0 ? list : 0;
}

Address record_of(int tid, Memory& memory) {
    if (tid == ask_own_tid()) {
        return own_record();
    }
    if (is_on_glibc()) {
        const Address list = g_robust_list_at != 0 ? robust_list_of(tid) : 0;
        return list != 0 ? list - g_robust_list_at : 0;
    }
    constexpr size_t kMostSteps = 4096;
    Address record = own_record();
    for (size_t step = 0; step < kMostSteps && record != 0; ++step) {
        record = memory.get<Address>(record + musl::kNextAt).value_or(0);
        if (memory.get<int>(record + musl::kTidAt) == tid) {
            return record;
        }
        record = record != own_record() ? record : 0;
    }
    return 0;
}

template <class Read> std::optional<StackExtent> stack_in(Address record, const Read& word_at) {
    if (record == 0 || g_mapping_at == 0) {
        return std::nullopt;
    }
    const Address start = word_at(record + g_mapping_at);
    const uint64_t size = word_at(record + g_mapping_at + sizeof(Address));
    const Address low = start + word_at(record + g_guard_at);
    // The record lies at the top of the stack.
    return start != 0 && low < record && record - start < size
               ? std::optional(StackExtent{low, record})
               : std::nullopt;
}

} // namespace

void learn_thread_stacks() {
    pthread_attr_t attributes;
    if (g_mapping_at != 0 || pthread_getattr_np(pthread_self(), &attributes) != 0) {
        return;
    }
    void* low = nullptr;
    size_t size = 0;
    size_t guard = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_getguardsize(&attributes, &guard);
    pthread_attr_destroy(&attributes);

    std::array<Address, 512> words{};
    SelfMemory().read_some(own_record(), {reinterpret_cast<uint8_t*>(words.data()), sizeof words});
    const auto* mapping = std::ranges::find(words, address_of(low) - guard);
    const auto* guard_word = std::find(mapping, words.cend(), guard);
    if (guard_word == words.end()) {
        return;
    }
    const Address list = is_on_glibc() ? robust_list_of(0) : 0;
    g_robust_list_at = list - own_record() < sizeof words ? list - own_record() : 0;
    g_guard_at = address_of(guard_word) - address_of(words.data());
    g_mapping_at = address_of(mapping) - address_of(words.data());
}

std::optional<StackExtent> stack_of_thread(int tid, Memory& memory) {
    return stack_in(record_of(tid, memory),
                    [&](Address address) { return memory.get<Address>(address).value_or(0); });
}

uint64_t room_on_own_stack() {
    const auto stack =
        stack_in(own_record(), [](Address address) { return *pointer_to<Address>(address); });
    const Address frame = address_of(__builtin_frame_address(0));
    return stack && stack->low <= frame && frame < stack->high ? frame - stack->low : UINT64_MAX;
}

Address end_of_own_stack(int tid) {
    if (const uint64_t room = room_on_own_stack(); room != UINT64_MAX) {
        return address_of(__builtin_frame_address(0)) - room;
    }
    constexpr uint64_t kLargestStack = uint64_t{1} << 30U;
    rlimit limit{};
    getrlimit(RLIMIT_STACK, &limit);
    return elapsed(std::min<uint64_t>(limit.rlim_cur, kLargestStack), stack_top(tid));
}

} // namespace clrscope::agent
