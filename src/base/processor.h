#pragma once

// What differs between the processors. A build is for one, and reads only processes and cores of
// that one, since it loads their runtime's data-access library.

#include "base/memory.h"

#include <elf.h>
#include <sys/ucontext.h>
#include <sys/user.h>

#include <string_view>

namespace clrscope {

struct Processor {
    std::string_view name;
    std::string_view in_dotnet; // as in linux-x64
    uint16_t in_elf;
    uint32_t in_pe;
    std::string_view counter; // the kernel's name for the clock that `read_counter` reads
};

constexpr Processor kX64{"x86-64", "x64", EM_X86_64, 0x8664, "tsc"};
constexpr Processor kArm64{"arm64", "arm64", EM_AARCH64, 0xAA64, "arch_sys_counter"};

#if defined(__aarch64__)

constexpr bool kIsArm64 = true;

inline uint64_t read_counter() {
    uint64_t ticks = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

// A return address may be signed in its upper bits. Older processors skip the instruction.
inline Address without_signature(Address address) {
    asm("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");
    return address % (Address{1} << 48U);
}

inline auto& instruction_pointer(auto& registers) {
    return registers.pc;
}

inline Address stack_pointer(const user_regs_struct& registers) {
    return registers.sp;
}

#else

constexpr bool kIsArm64 = false;

inline uint64_t read_counter() {
    return __builtin_ia32_rdtsc();
}

inline Address without_signature(Address address) {
    return address;
}

inline auto& instruction_pointer(auto& registers) {
    return registers.rip;
}

inline Address stack_pointer(const user_regs_struct& registers) {
    return registers.rsp;
}

#endif

constexpr Processor kProcessor = kIsArm64 ? kArm64 : kX64;
// Of the addresses that a process gets without asking for more.
constexpr unsigned kAddressBits = kIsArm64 ? 48 : 47;

} // namespace clrscope
