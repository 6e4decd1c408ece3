#pragma once

#include "base/processor.h"

#include <array>

namespace clrscope::unwind {

// By their DWARF numbers. Beside these two pointers only a third register is followed from frame
// to frame: rbx, on which compilers can base a frame, or the link register of arm64.
constexpr uint8_t kSp = kIsArm64 ? 31 : 7;
constexpr uint8_t kFp = kIsArm64 ? 29 : 6;
constexpr uint8_t kThird = kIsArm64 ? 30 : 3;
constexpr uint8_t kRegisterCount = kIsArm64 ? 32 : 16;

// As they lie in a ucontext_t.
using SavedRegisters = std::array<uint64_t, kIsArm64 ? 33 : 17>;
constexpr size_t kSavedRegistersAt = offsetof(ucontext_t, uc_mcontext) + (kIsArm64 ? 8 : 0);

// One frame's registers, as far as they are known.
struct Registers {
    Address pc = 0;
    std::array<uint64_t, kRegisterCount> values{};
    uint32_t known = 0;
    // False where pc is an interrupted instruction: in the first frame, and under a signal or
    // fault.
    bool after_call = false;

    Address sp() const { return values[kSp]; }
    // An address inside the running or calling instruction.
    Address place() const { return pc - (after_call ? 1 : 0); }
    bool has(uint8_t number) const { return ((known >> number) & 1U) != 0; }
    void set(uint8_t number, uint64_t value) {
        values[number] = value;
        known |= 1U << number;
    }

    static Registers from(const SavedRegisters& saved) {
        // rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, and r8 to r15
        constexpr std::array<uint8_t, 32> kOnX64{13, 12, 14, 11, 9, 8, 10, 15,
                                                 0,  1,  2,  3,  4, 5, 6,  7};
        Registers registers;
        registers.pc = saved.back();
        for (uint8_t number = 0; number < kRegisterCount; ++number) {
            registers.set(number, saved[kIsArm64 ? number : kOnX64[number]]);
        }
        return registers;
    }

    static Registers from(const ucontext_t& context) {
        return from(*pointer_to<const SavedRegisters>(address_of(&context) + kSavedRegistersAt));
    }

    static Registers from(const user_regs_struct& own) {
#if defined(__aarch64__)
        SavedRegisters saved;
        std::memcpy(saved.data(), &own, sizeof saved);
        return from(saved);
#else
        return from(SavedRegisters{own.r8, own.r9, own.r10, own.r11, own.r12, own.r13, own.r14,
                                   own.r15, own.rdi, own.rsi, own.rbp, own.rbx, own.rdx, own.rax,
                                   own.rcx, own.rsp, own.rip});
#endif
    }

    // Those of the calling function. The rule of this very instruction leads on from there.
    [[gnu::always_inline]] void take_own() {
#if defined(__aarch64__)
        asm volatile("mov %3, x30; mov %2, x29; mov %1, sp; adr %0, ."
                     : "=&r"(pc), "=&r"(values[kSp]), "=&r"(values[kFp]), "=&r"(values[kThird]));
#else
        asm volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2; mov %%rbx, %3"
                     : "=&a"(pc), "=&c"(values[kSp]), "=&d"(values[kFp]), "=&S"(values[kThird]));
#endif
        known = (1U << kSp) | (1U << kFp) | (1U << kThird);
    }
};

} // namespace clrscope::unwind
